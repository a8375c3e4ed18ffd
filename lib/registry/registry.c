#include "lib/registry/registry.h"

extern const struct scheduler volcano_scheduler, coscheduling_scheduler, yunikorn_scheduler,
    kueue_scheduler;
const struct scheduler *const registry_schedulers[] = {&volcano_scheduler, &coscheduling_scheduler,
                                                       &yunikorn_scheduler, &kueue_scheduler, NULL};

extern const struct launcher kubeflow_launcher, apache_launcher, kubeflow_connect_launcher,
    submit_launcher;
const struct launcher *const registry_launchers[] = {&kubeflow_launcher, &apache_launcher,
                                                     &kubeflow_connect_launcher, NULL};
const struct launcher *const registry_group_launcher = &kubeflow_launcher;
const struct launcher *const registry_plain_launcher = &submit_launcher;

_Static_assert(COUNT(registry_schedulers) <= MAX_SCHEDULERS + 1, "raise MAX_SCHEDULERS");

bool registry_is_in_group(const struct spark_pod *pod)
{
    registry_each_scheduler(scheduler)
        if (scheduler_group_of(scheduler, pod->marks))
            return true;
    return false;
}

const struct command_option *registry_options(struct arena *arena, struct settings *settings)
{
    struct command_option *options =
        arena_alloc(arena, COUNT(registry_schedulers), sizeof *options);
    for (size_t i = 0; registry_schedulers[i]; i++) {
        const struct scheduler *scheduler = registry_schedulers[i];
        settings->schedulers[i].scheduler = scheduler;
        if (scheduler->gate) {
            options[i] = (struct command_option){
                scheduler->gate->option,
                .help = arena_printf(arena, "Jobs that ask for %s are admitted through it.",
                                     scheduler->title),
                .flag = &settings->schedulers[i].gates,
                .chart = arena_printf(arena, "%s.enabled", scheduler->gate->option),
                .page = arena_printf(arena, "%s.md", scheduler->gate->option)};
            continue;
        }
        options[i] = (struct command_option){
            scheduler->names_option,
            0,
            "NAME,...",
            scheduler->default_name,
            arena_printf(arena,
                         "The values of schedulerName that mean %s. An empty list turns it off.",
                         scheduler->title),
            .names = &settings->schedulers[i].names,
            .chart = "schedulerNames"};
    }
    return options;
}
