/* The server's side of TLS. libmicrohttpd uses GnuTLS, so this is the one place that we do. */
#pragma once

#include "lib/base/error.h"

#include <microhttpd.h>

struct tls;

/*
 * With a `client_ca` file, only clients with a certificate from that CA are answered. GnuTLS gives
 * its callback no context, so a process has at most one of these.
 */
struct tls *tls_new(const char *client_ca, struct error *error);
void tls_free(struct tls *tls);

/* An identity_receiver: serves this PEM pair from the next handshake on. */
bool tls_serve(void *context, const char *chain, const char *key, struct error *error);

/* For MHD_OPTION_ARRAY. */
const struct MHD_OptionItem *tls_options(const struct tls *tls);

bool tls_accepts_client(const struct tls *tls, struct MHD_Connection *connection);
