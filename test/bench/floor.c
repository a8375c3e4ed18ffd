/*
 * The floor: spark-gang's own HTTPS server, answering every request with a constant.
 *
 *     floor HOST:PORT CERT KEY
 */
#include "certs/identity.h"
#include "lib/base/options.h"
#include "webhook/server/http.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static bool answer(void *context, struct http_request *request)
{
    static const char reply[] = "{\"response\":{\"uid\":\"0\",\"allowed\":true}}";
    (void)context;
    return buffer_append(&request->reply, reply, strlen(reply));
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return cannot_run("usage: floor HOST:PORT CERT KEY");
    signal(SIGPIPE, SIG_IGN);
    struct error error;
    struct tls *tls = tls_new(NULL, &error);
    struct identity_options files = {argv[2], argv[3]};
    struct http_options options = {
        argv[1], tls, HTTP_HOOK_THREADS, HTTP_HOOK_CONNECTIONS, MIB, {.begin = answer}};
    if (!identity_start(&files, NULL, tls_serve, tls, &error) || !http_start(&options, &error))
        return cannot_run("%s", error.message);
    return pause();
}
