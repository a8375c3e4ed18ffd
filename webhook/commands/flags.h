/* The options that several commands have. Each function returns a table for struct command_line. */
#pragma once

#include "lib/registry/registry.h"

struct kube_flags {
    const char *kubeconfig, *context;
};

const struct command_option *flags_for_kubeconfig(struct arena *arena, struct kube_flags *flags);

/* Parses a command line that also has the options which shape a decision, into `settings`. */
struct list flags_parse_with_settings(struct arena *arena, struct command_line line,
                                      struct settings *settings, int argc, char **argv);
