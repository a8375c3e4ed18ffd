#include "lib/base/text.h"
#include "webhook/commands/commands.h"

const struct command_option *flags_for_kubeconfig(struct arena *arena, struct kube_flags *flags)
{
    const struct command_option options[] = {
        {"kubeconfig", 0, "FILE", NULL,
         "The kubeconfig file. Otherwise $KUBECONFIG, then the pod's service account, then "
         "~/.kube/config.",
         .text = &flags->kubeconfig},
        {"context", 0, "NAME", NULL, "The kubeconfig context, if not the current one.",
         .text = &flags->context},
        {0},
    };
    return *ARENA_COPY(arena, options);
}

void flags_add_scope(struct arena *arena, struct command_line *line, struct scope_flags *flags)
{
    const struct command_option options[] = {
        {"namespace", 'n', "NAME", NULL,
         "Look only in this namespace. Otherwise jobs and doctor look in the context's, and queues "
         "in all.",
         .text = &flags->namespace},
        {"all-namespaces", 'A', NULL, NULL, "Look in all namespaces.",
         .flag = &flags->all_namespaces},
        {"request-timeout", 0, "DURATION", "20s",
         "How long to wait for one answer of the API server. 0 is for ever.",
         .duration = &flags->request_timeout},
        {0},
    };
    line->shared[0] = *ARENA_COPY(arena, options);
    line->shared[1] = flags_for_kubeconfig(arena, &flags->kube);
}

struct kube_client *flags_connect(const struct scope_flags *flags, struct error *error)
{
    struct kube_client *client =
        kube_client_new(flags->kube.kubeconfig, flags->kube.context, error);
    if (client)
        kube_client_limit_calls(client, flags->request_timeout);
    return client;
}

const char *flags_namespace(const struct scope_flags *flags, const struct kube_client *client)
{
    if (flags->all_namespaces)
        return NULL;
    if (flags->namespace && *flags->namespace)
        return flags->namespace;
    return client ? kube_client_namespace(client) : NULL;
}

struct list flags_parse_with_settings(struct arena *arena, struct command_line line,
                                      struct settings *settings, int argc, char **argv)
{
    const char *mode = NULL;
    const char *autoscaling = NULL;
    const struct command_option options[] = {
        {"reservation", 0, "auto|full|elastic", "auto",
         "What must be free before a job starts. full: the driver and its initial executors. "
         "elastic: the driver and its minimum of executors. auto: as full, but less after "
         "--max-wait, or for a job of higher priority or a queue that is owed its share. The "
         "annotation spark-gang/reservation on a "
         "job or its Queue overrides it.",
         .text = &mode, .chart = "reservation", .page = "groups.md#how-much-is-reserved"},
        {"max-wait", 0, "DURATION", "30s",
         "How long a job waits for room for all its executors, before the first in line starts "
         "with "
         "what fits. 0 is for ever. The annotation spark-gang/max-wait on a job or its Queue "
         "overrides it.",
         .duration = &settings->max_wait, .chart = "maxWait", .page = "waiting.md#the-rules"},
        {"autoscaling", 0, "auto|true|false", "auto",
         "Whether nodes are added on demand. With auto, serve looks for an autoscaler.",
         .text = &autoscaling, .chart = "autoscaling",
         .page = "waiting.md#where-nodes-are-added-on-demand"},
        {"read-settings", 0, NULL, "true",
         "Size plain spark-submit jobs from the ConfigMap of their Spark settings, which a hook "
         "must send to the webhook.",
         .flag = &settings->reads_settings, .chart = "readSettings",
         .page = "launchers.md#plain-spark-submit"},
        {0},
    };
    line.shared[2] = options;
    line.shared[3] = registry_options(arena, settings);
    struct list operands = options_parse(arena, &line, argc, argv);
    settings->reservation = reservation_mode_parse(mode);
    settings->autoscaling = text_is(autoscaling, "true") ? AUTOSCALING_ON : AUTOSCALING_OFF;
    if (text_is(autoscaling, "auto"))
        settings->autoscaling = AUTOSCALING_IF_FOUND;
    return operands;
}
