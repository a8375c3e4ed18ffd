/*
 * A certificate from files. Their contents are polled, which costs next to nothing and, unlike
 * inotify or timestamps, sees every way of replacing them, Kubernetes' swap of a symlink included.
 */
#include "certs/source.h"

#include "lib/base/text.h"
#include "lib/base/thread.h"

#define POLL_INTERVAL (SECOND / 2)

struct files {
    struct identity *identity;
    const char *cert_file, *key_file;
    uint64_t served, seen; /* Hashes of the pair in use, and of the one last read. */
};

static bool load(struct files *files, bool at_once, struct error *error)
{
    AUTO(buffer_free) struct buffer chain = {.limit = MIB};
    AUTO(buffer_free) struct buffer key = {.limit = MIB};
    if (!buffer_read_file(&chain, files->cert_file, error) ||
        !buffer_read_file(&key, files->key_file, error))
        return false;
    uint64_t before = files->seen;
    files->seen = text_hash(text_hash(TEXT_HASH_SEED, chain.data), key.data);

    /* A chain that is still being written can look whole, so a pair must hold still for a poll. */
    bool is_new_and_settled = files->seen != files->served && files->seen == before;
    if (!at_once && !is_new_and_settled)
        return true;
    if (!source_deliver(files->identity, chain.data, key.data, error))
        return fail_in(error, "%s and %s", files->cert_file, files->key_file);
    files->served = files->seen;
    return true;
}

static void *poll_files(void *context)
{
    struct files *files = context;
    struct error error;
    struct error last = {0};
    while (thread_sleep(POLL_INTERVAL)) {
        if (load(files, false, &error))
            last = (struct error){0};
        else
            source_report(&error, &last);
        source_log_trust(files->identity);
    }
    return NULL;
}

bool source_start_files(struct identity *identity, const struct identity_options *options,
                        struct error *error)
{
    if (!options->cert_file || !options->key_file)
        return fail(error, "--tls-cert and --tls-key go together; pass both");
    struct files *files = ARENA_NEW(identity->arena, struct files);
    *files = (struct files){.identity = identity,
                            .cert_file = arena_strdup(identity->arena, options->cert_file),
                            .key_file = arena_strdup(identity->arena, options->key_file)};
    if (!load(files, true, error))
        return false;
    identity->thread = thread_start("certificates", poll_files, files);
    return true;
}
