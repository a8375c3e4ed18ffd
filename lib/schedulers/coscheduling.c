/* The coscheduling plugin of scheduler-plugins: a group for each job, and no queues. */
#include "lib/plan/groups.h"
#include "lib/schedulers/podgroup.h"

#define GROUP_LABEL "scheduling.x-k8s.io/pod-group"

static const struct group_rules groups = {
    .kind = KUBE_KIND("coscheduling_podgroups", "scheduling.x-k8s.io/v1alpha1", "PodGroup",
                      "podgroups", podgroup_shape),
    .read = podgroup_read,
    .spell = podgroup_spell,
    .by_label = true,
    .key = GROUP_LABEL,
    .prefix = "",
    .suffix = "-pg",
};

static const struct shape pod_keys[] = {{GROUP_LABEL}, {0}};

const struct scheduler coscheduling_scheduler = {
    .title = "coscheduling",
    .names_option = "coscheduling-names",
    .default_name = "scheduler-plugins-scheduler",
    .groups = &groups,
    .pod_keys = pod_keys,
    .is_marked = groups_is_marked,
    .admit = groups_admit,
    .reconcile = groups_reconcile,
    .preview = groups_preview,
};
