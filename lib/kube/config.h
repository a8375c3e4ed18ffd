/* Where the API server is and who we are to it, from a kubeconfig or a pod's service account. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

/* A value given in place, or in a file that may change. The file wins; both may be NULL. */
struct kube_value {
    const char *text, *file;
};

struct kube_plugin {
    const char *command, *api_version, *install_hint;
    struct list arguments;   /* As for execv: the command first, and NULL last. */
    struct list environment; /* NAME=value */
    bool may_prompt;
    const json_t *cluster; /* For provideClusterInfo, otherwise NULL. */
};

struct kube_config {
    const char *server, *tls_server_name, *proxy;
    bool insecure;
    const char *namespace;
    struct kube_value ca, token, certificate, key;
    const struct kube_plugin *plugin;
};

/* Searches as kube_client_new() describes. The result lives in `arena`. */
bool kube_config_find(struct arena *arena, const char *kubeconfig, const char *context,
                      struct kube_config *config, struct error *error);

/* The pod's own configuration, from its environment and its service account's directory. */
void kube_config_in_cluster(struct arena *arena, const char *account, struct kube_config *config);

/* The text as it is now, without white space around it. NULL if it has none. */
bool kube_value_read(struct arena *arena, struct kube_value value, const char **text,
                     struct error *error);
