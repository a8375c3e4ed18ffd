#include "certs/identity.h"

#include "certs/source.h"

struct identity *identity_start(const struct identity_options *options, struct kube_client *client,
                                identity_receiver *receive, void *context, struct error *error)
{
    struct arena *arena = arena_new();
    struct identity *identity = ARENA_NEW(arena, struct identity);
    *identity = (struct identity){.arena = arena, .receive = receive, .context = context};
    bool has_files = options->cert_file || options->key_file;
    bool started = has_files ? source_start_files(identity, options, error)
                             : source_start_managed(identity, options, client, error);
    if (started)
        return identity;
    arena_release(&arena);
    return NULL;
}

bool identity_ready(const struct identity *identity, struct error *error)
{
    return source_check(identity, error);
}

void identity_join(struct identity *identity)
{
    pthread_join(identity->thread, NULL);
    arena_release(&identity->arena);
}
