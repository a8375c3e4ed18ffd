/* The program's commands. argv[0] is the command's name, and the result is the exit status. */
#pragma once

#include "lib/registry/registry.h"

int command_serve(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_hand_back(int argc, char **argv);
int command_certs(int argc, char **argv);

/* flags.c has the options that several commands share. */
struct kube_flags {
    const char *kubeconfig, *context;
};

const struct command_option *flags_for_kubeconfig(struct arena *arena, struct kube_flags *flags);

/* Parses a command line that also has the options which shape a decision, into `settings`. */
struct list flags_parse_with_settings(struct arena *arena, struct command_line line,
                                      struct settings *settings, int argc, char **argv);
