/* `spark-gang certs`: a certificate for running the webhook outside a cluster. */
#include "certs/certificate.h"
#include "lib/base/options.h"
#include "lib/base/text.h"
#include "webhook/commands/commands.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PRIVATE = 0600, PUBLIC = 0644, DIRECTORY = 0777 };

static bool make_directories(struct arena *arena, const char *path, struct error *error)
{
    for (size_t length = 1; length <= strlen(path); length++) {
        if (path[length] && path[length] != '/')
            continue;
        const char *prefix = arena_strndup(arena, path, length);
        if (mkdir(prefix, DIRECTORY) && errno != EEXIST)
            return fail(error, "cannot create %s: %s", prefix, strerror(errno));
    }
    return *path || fail(error, "the directory's name is empty");
}

/* By renaming, so that a key never takes on the mode of the file that it replaces. */
static bool write_file(const char *directory, const char *name, const char *text, mode_t mode,
                       struct error *error)
{
    ARENA(arena);
    const char *path = arena_printf(arena, "%s/%s", directory, name);
    char *draft = arena_printf(arena, "%s/.%s.XXXXXX", directory, name);
    int file = mkstemp(draft);
    bool written = (file >= 0 && dprintf(file, "%s", text) >= 0 && !fchmod(file, mode) &&
                    !fsync(file) && !rename(draft, path)) ||
                   fail(error, "cannot write %s: %s", path, strerror(errno));
    if (file >= 0) {
        close(file);
        if (!written)
            unlink(draft);
    }
    return written;
}

static bool write_certificates(struct arena *arena, const char *directory, struct list names,
                               millis lifetime, struct error *error)
{
    if (lifetime < SECOND)
        return fail(error, "--lifetime must be at least 1s");
    const struct certificate *ca = certificate_new_ca(arena, "spark-gang local", lifetime);
    const struct certificate *leaf = certificate_new_leaf(arena, ca, names, lifetime, error);
    if (!leaf || !make_directories(arena, directory, error) ||
        !write_file(directory, "ca.crt", ca->pem, PUBLIC, error) ||
        !write_file(directory, "tls.crt", leaf->pem, PUBLIC, error) ||
        !write_file(directory, "tls.key", leaf->key, PRIVATE, error))
        return false;
    printf("Wrote ca.crt, tls.crt and tls.key to %s. They expire at %s.\n",
           text_printable(arena, directory), clock_format_time(leaf->not_after).text);
    return true;
}

int command_certs(int argc, char **argv)
{
    ARENA(arena);
    struct list names = text_split(arena, "localhost 127.0.0.1 ::1", " ");
    millis lifetime = 0;
    const struct command_option options[] = {
        {"name", .value_name = "HOST", .texts = &names,
         .help = "Another host name or IP address to certify. May be repeated."},
        {"lifetime", .value_name = "DURATION", .preset = "365d", .duration = &lifetime,
         .help = "How long the certificates are valid."},
        {0},
    };
    const struct command_line line = {
        .usage = "certs [OPTION...] DIR",
        .description =
            "Writes ca.crt, tls.crt and tls.key to DIR, for localhost, 127.0.0.1 and ::1, and\n"
            "replaces any that are there. The CA's key is not kept, so it signs nothing else.",
        .examples = "  spark-gang certs build/tls\n"
                    "  spark-gang certs --name spark-gang.spark-gang.svc --lifetime 90d tls",
        .options = options,
        .min_operands = 1,
        .max_operands = 1,
    };
    const char *directory = options_parse(arena, &line, argc, argv).items[0];
    struct error error;
    return write_certificates(arena, directory, names, lifetime, &error)
               ? EXIT_FINE
               : cannot_run("%s", error.message);
}
