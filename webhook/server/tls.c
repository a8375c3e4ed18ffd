#include "webhook/server/tls.h"

#include "lib/base/buffer.h"
#include "lib/base/table.h"
#include "lib/base/thread.h"

#include <gnutls/abstract.h>
#include <gnutls/x509.h>
#include <stdlib.h>

/* Left to itself, libmicrohttpd allows TLS 1.0. */
#define PRIORITIES                                                                                 \
    "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:-RSA:-DHE-RSA:-MAC-ALL:+AEAD:-GROUP-DH-ALL"

/* A handshake borrows its pair, so a replaced pair is kept until no handshake can be that old. */
#define KEEP_REPLACED (5 * MINUTE)

enum { LONGEST_CHAIN = 16 };

struct pair {
    struct pair *next;
    gnutls_pcert_st chain[LONGEST_CHAIN];
    unsigned length;
    gnutls_privkey_t key;
    millis since;
};

struct tls {
    struct buffer client_ca;
    struct MHD_OptionItem options[4];
    pthread_mutex_t lock;
    struct pair *pairs; /* Newest first. */
};

static struct tls *instance; /* For select_pair, to which GnuTLS gives no context. */

static int select_pair(gnutls_session_t session, const struct gnutls_cert_retr_st *request,
                       gnutls_pcert_st **chain, unsigned *length, gnutls_ocsp_data_st **ocsp,
                       unsigned *ocsp_length, gnutls_privkey_t *key, unsigned *flags)
{
    (void)session;
    (void)request;
    LOCK(&instance->lock);
    if (!instance->pairs)
        return -1;
    *chain = instance->pairs->chain;
    *length = instance->pairs->length;
    *key = instance->pairs->key;
    *ocsp = NULL;
    *ocsp_length = 0;
    *flags = 0;
    return 0;
}

static gnutls_datum_t datum(const char *text)
{
    return (gnutls_datum_t){(unsigned char *)text, (unsigned)strlen(text)};
}

/* libmicrohttpd would take a file with no certificate in it, and then trust nobody. */
static bool read_client_ca(struct buffer *pem, const char *path, struct error *error)
{
    if (!buffer_read_file(pem, path, error))
        return false;
    gnutls_datum_t text = datum(pem->data);
    gnutls_pcert_st first;
    int code = gnutls_pcert_import_x509_raw(&first, &text, GNUTLS_X509_FMT_PEM, 0);
    if (code < 0)
        return fail(error, "%s: no PEM certificate: %s", path, gnutls_strerror(code));
    gnutls_pcert_deinit(&first);
    return true;
}

struct tls *tls_new(const char *client_ca, struct error *error)
{
    AUTO(buffer_free) struct buffer pem = {.limit = MIB};
    if (client_ca && !read_client_ca(&pem, client_ca, error))
        return NULL;
    instance = must(malloc(sizeof *instance));
    *instance = (struct tls){
        pem,
        {
            {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)PRIORITIES},
            {MHD_OPTION_HTTPS_CERT_CALLBACK2, 0, (void *)select_pair},
            {client_ca ? MHD_OPTION_HTTPS_MEM_TRUST : MHD_OPTION_END, 0, pem.data},
        },
        PTHREAD_MUTEX_INITIALIZER,
    };
    pem.data = NULL;
    return instance;
}

static void free_pairs(struct pair *pair)
{
    for (struct pair *next; pair; pair = next) {
        next = pair->next;
        for (unsigned i = 0; i < pair->length; i++)
            gnutls_pcert_deinit(&pair->chain[i]);
        gnutls_privkey_deinit(pair->key);
        free(pair);
    }
}

void tls_free(struct tls *tls)
{
    free_pairs(tls->pairs);
    buffer_free(&tls->client_ca);
    free(tls);
}

static int import_pair(struct pair *pair, gnutls_datum_t chain, gnutls_datum_t key)
{
    unsigned length = LONGEST_CHAIN;
    int code =
        gnutls_pcert_list_import_x509_raw(pair->chain, &length, &chain, GNUTLS_X509_FMT_PEM, 0);
    if (code < 0)
        return code;
    pair->length = length;
    code = gnutls_privkey_init(&pair->key);
    return code < 0 ? code
                    : gnutls_privkey_import_x509_raw(pair->key, &key, GNUTLS_X509_FMT_PEM, NULL, 0);
}

bool tls_serve(void *context, const char *chain, const char *key, struct error *error)
{
    struct tls *tls = context;
    struct pair *pair = must(calloc(1, sizeof *pair));
    int code = import_pair(pair, datum(chain), datum(key));
    if (code < 0) {
        free_pairs(pair);
        return fail(error, "cannot serve the certificate: %s", gnutls_strerror(code));
    }
    pair->since = clock_now();

    LOCK(&tls->lock);
    LL_PREPEND(tls->pairs, pair);
    for (struct pair *older = pair; older; older = older->next)
        if (pair->since - older->since > KEEP_REPLACED) {
            free_pairs(older->next);
            older->next = NULL;
        }
    return true;
}

const struct MHD_OptionItem *tls_options(const struct tls *tls)
{
    return tls->options;
}

/* MHD_OPTION_HTTPS_MEM_TRUST only asks the client for a certificate, and checks nothing. */
bool tls_accepts_client(const struct tls *tls, struct MHD_Connection *connection)
{
    if (!tls->client_ca.data)
        return true;
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID,
                                     (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT};
    unsigned problems;
    return info &&
           gnutls_certificate_verify_peers(info->tls_session, &purpose, 1, &problems) == 0 &&
           !problems;
}
