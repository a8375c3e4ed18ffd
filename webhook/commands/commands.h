/* The program's commands. argv[0] is the command's name, and the result is the exit status. */
#pragma once

#include "lib/kube/client.h"
#include "lib/registry/registry.h"

int command_serve(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_jobs(int argc, char **argv);
int command_queues(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_hand_back(int argc, char **argv);
int command_certs(int argc, char **argv);

/* flags.c has the options that several commands share. */
struct kube_flags {
    const char *kubeconfig, *context;
};

const struct command_option *flags_for_kubeconfig(struct arena *arena, struct kube_flags *flags);

struct hand_back_flags {
    struct kube_flags kube;
    struct list namespaces; /* Empty for all. */
    bool dry_run;
    millis keep_trying;
};

/* The work of `hand-back`. Returns its exit status. */
int hand_back_jobs(const struct hand_back_flags *flags);

/* Where a command that only reads is to look. */
struct scope_flags {
    struct kube_flags kube;
    const char *namespace;
    bool all_namespaces;
    millis request_timeout;
};

/* Adds those, and the ones for a kubeconfig, to the command line. */
void flags_add_scope(struct arena *arena, struct command_line *line, struct scope_flags *flags);
struct kube_client *flags_connect(const struct scope_flags *flags, struct error *error);

/* NULL for all. `client` may be NULL. */
const char *flags_namespace(const struct scope_flags *flags, const struct kube_client *client);

/* Parses a command line that also has the options which shape a decision, into `settings`. */
struct list flags_parse_with_settings(struct arena *arena, struct command_line line,
                                      struct settings *settings, int argc, char **argv);
