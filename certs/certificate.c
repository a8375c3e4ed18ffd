#include "certs/certificate.h"

#include "lib/base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <sys/param.h>

enum { SERIAL_BITS = 127, LONGEST_HOST_NAME = 253 };

/* Given good arguments, the calls that this guards fail only for want of memory. */
static void must_succeed(long succeeded)
{
    if (succeeded <= 0)
        memory_exhausted();
}

static void bio_free(BIO **bio)
{
    BIO_free(*bio);
    /* libcurl would take an error left on this thread for one of its own. */
    ERR_clear_error();
}

static void x509_free(X509 **x509)
{
    X509_free(*x509);
}

static void key_free(EVP_PKEY **key)
{
    EVP_PKEY_free(*key);
}

static BIO *reader_of(const char *text)
{
    return must(BIO_new_mem_buf(text_or(text, ""), -1));
}

/* With no password given, an encrypted block would make OpenSSL ask the terminal for one. */
static char no_password[] = "";

static X509 *read_x509(BIO *reader)
{
    return PEM_read_bio_X509(reader, NULL, NULL, no_password);
}

static EVP_PKEY *find_key(X509 *x509, const char *keys)
{
    AUTO(bio_free) BIO *reader = reader_of(keys);
    EVP_PKEY *key;
    while ((key = PEM_read_bio_PrivateKey(reader, NULL, NULL, no_password)) &&
           !X509_check_private_key(x509, key))
        EVP_PKEY_free(key);
    return key;
}

static const char *take_text(struct arena *arena, BIO *writer)
{
    char *bytes;
    long length = BIO_get_mem_data(writer, &bytes);
    const char *text = arena_strndup(arena, bytes, (size_t)length);
    BIO_reset(writer);
    return text;
}

static time_t read_time(const ASN1_TIME *time)
{
    struct tm parts;
    return ASN1_TIME_to_tm(time, &parts) ? timegm(&parts) : 0;
}

static const struct certificate *describe(struct arena *arena, X509 *x509, const EVP_PKEY *key)
{
    struct certificate *certificate = ARENA_NEW(arena, struct certificate);
    AUTO(bio_free) BIO *writer = must(BIO_new(BIO_s_mem()));
    must_succeed(PEM_write_bio_X509(writer, x509));
    certificate->pem = take_text(arena, writer);
    if (key) {
        must_succeed(PEM_write_bio_PrivateKey(writer, key, NULL, NULL, 0, NULL, NULL));
        certificate->key = take_text(arena, writer);
    }
    char organization[ub_organization_name + 1];
    if (X509_NAME_get_text_by_NID(X509_get_subject_name(x509), NID_organizationName, organization,
                                  sizeof organization) > 0)
        certificate->organization = arena_strdup(arena, organization);
    certificate->subject = X509_subject_name_hash(x509);
    certificate->issuer = X509_issuer_name_hash(x509);
    certificate->not_before = read_time(X509_get0_notBefore(x509));
    certificate->not_after = read_time(X509_get0_notAfter(x509));
    return certificate;
}

/* OpenSSL takes a block that is cut off in its first line for a comment. */
static bool ends_in_cut_marker(const char *pem)
{
    const char *newline = strrchr(pem, '\n');
    const char *line = newline ? newline + 1 : pem;
    return *line == '-' && !text_starts(line, "-----END");
}

bool certificates_parse(struct arena *arena, const char *pem, const char *keys,
                        struct list *certificates)
{
    AUTO(bio_free) BIO *reader = reader_of(pem);
    for (;;) {
        AUTO(x509_free) X509 *x509 = read_x509(reader);
        if (!x509)
            return ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE &&
                   !ends_in_cut_marker(text_or(pem, ""));
        AUTO(key_free) EVP_PKEY *key = keys ? find_key(x509, keys) : NULL;
        list_append(arena, certificates, describe(arena, x509, key));
    }
}

struct certificate *certificate_copy(struct arena *arena, const struct certificate *certificate)
{
    struct certificate *copy = ARENA_NEW(arena, struct certificate);
    *copy = *certificate;
    copy->pem = arena_strdup(arena, certificate->pem);
    copy->key = arena_strdup(arena, certificate->key);
    copy->organization = arena_strdup(arena, certificate->organization);
    return copy;
}

time_t certificate_slack(time_t lifetime)
{
    const time_t most = HOUR / SECOND;
    return lifetime / 10 < most ? lifetime / 10 : most;
}

static void add_subject(X509 *x509, int field, const char *value)
{
    must_succeed(X509_NAME_add_entry_by_NID(X509_get_subject_name(x509), field, MBSTRING_UTF8,
                                            (const unsigned char *)value, -1, -1, 0));
}

static X509 *draft(EVP_PKEY *key, time_t not_before, time_t not_after)
{
    X509 *x509 = must(X509_new());
    BIGNUM *serial = must(BN_new());
    must_succeed(BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY));
    must(BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(x509)));
    BN_free(serial);
    must_succeed(X509_set_version(x509, X509_VERSION_3) && X509_set_pubkey(x509, key));
    must(ASN1_TIME_set(X509_getm_notBefore(x509), not_before));
    must(ASN1_TIME_set(X509_getm_notAfter(x509), not_after));
    return x509;
}

static void add_extension(X509 *x509, X509 *issuer, int which, const char *value)
{
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, issuer, x509, NULL, NULL, 0);
    X509_EXTENSION *extension = must(X509V3_EXT_conf_nid(NULL, &context, which, value));
    must_succeed(X509_add_ext(x509, extension, -1));
    X509_EXTENSION_free(extension);
}

static bool sign(X509 *x509, X509 *issuer, EVP_PKEY *issuer_key)
{
    add_extension(x509, issuer, NID_subject_key_identifier, "hash");
    if (x509 != issuer)
        add_extension(x509, issuer, NID_authority_key_identifier, "keyid,issuer");
    must_succeed(X509_set_issuer_name(x509, X509_get_subject_name(issuer)));
    return X509_sign(x509, issuer_key, EVP_sha256()) > 0;
}

const struct certificate *certificate_new_ca_since(struct arena *arena, const char *organization,
                                                   time_t since, millis lifetime)
{
    time_t now = time(NULL);
    time_t not_before = MIN(since, now - certificate_slack(lifetime / SECOND));
    AUTO(key_free) EVP_PKEY *key = must(EVP_EC_gen("P-256"));
    AUTO(x509_free) X509 *x509 = draft(key, not_before, now + lifetime / SECOND);
    /* Some verifiers try only the first CA of a name, so no two in a bundle may share one. */
    const unsigned char *serial = ASN1_STRING_get0_data(X509_get0_serialNumber(x509));
    add_subject(x509, NID_organizationName, organization);
    add_subject(x509, NID_commonName,
                arena_printf(arena, "spark-gang CA %s", text_base64(arena, serial, 9)));
    add_extension(x509, x509, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
    add_extension(x509, x509, NID_key_usage, "critical,keyCertSign");
    must_succeed(sign(x509, x509, key));
    return describe(arena, x509, key);
}

const struct certificate *certificate_new_ca(struct arena *arena, const char *organization,
                                             millis lifetime)
{
    return certificate_new_ca_since(arena, organization, time(NULL), lifetime);
}

static bool is_address(const char *name)
{
    struct in6_addr address;
    return inet_pton(AF_INET, name, &address) == 1 || inet_pton(AF_INET6, name, &address) == 1;
}

bool certificate_name_is_valid(const char *name)
{
    if (is_address(name))
        return true;
    const char *host = text_starts(name, "*.") ? name + 2 : name;
    for (const char *c = host; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("-_.", *c))
            return false;
    return *host && *host != '.' && !text_ends(host, ".") && !strstr(host, "..") &&
           strlen(name) <= LONGEST_HOST_NAME;
}

const struct certificate *certificate_new_leaf(struct arena *arena, const struct certificate *ca,
                                               struct list names, millis lifetime,
                                               struct error *error)
{
    /* In OpenSSL's configuration syntax. A valid name has nothing that would need quoting. */
    const char *alternatives = "";
    list_each(const char, name, names) {
        if (!certificate_name_is_valid(name)) {
            fail(error, "\"%s\" is not a host name or an IP address", name);
            return NULL;
        }
        alternatives = arena_printf(arena, "%s%s%s:%s", alternatives, name_index ? "," : "",
                                    is_address(name) ? "IP" : "DNS", name);
    }
    AUTO(bio_free) BIO *reader = reader_of(ca->pem);
    AUTO(x509_free) X509 *issuer = must(read_x509(reader));
    AUTO(key_free) EVP_PKEY *issuer_key = find_key(issuer, ca->key);
    AUTO(key_free) EVP_PKEY *key = must(EVP_EC_gen("P-256"));
    time_t wanted_end = time(NULL) + lifetime / SECOND;
    time_t not_after = MIN(wanted_end, ca->not_after);
    AUTO(x509_free) X509 *x509 = draft(key, ca->not_before, not_after);
    add_subject(x509, NID_commonName, "spark-gang");
    add_extension(x509, issuer, NID_subject_alt_name, alternatives);
    add_extension(x509, issuer, NID_basic_constraints, "critical,CA:FALSE");
    add_extension(x509, issuer, NID_key_usage, "critical,digitalSignature");
    add_extension(x509, issuer, NID_ext_key_usage, "serverAuth");
    if (issuer_key && X509_check_ca(issuer) && sign(x509, issuer, issuer_key))
        return describe(arena, x509, key);
    fail(error, "the CA's certificate or key cannot sign certificates");
    return NULL;
}
