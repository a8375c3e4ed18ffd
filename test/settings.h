/* The settings that the unit tests and the fuzzers plan with. */
#pragma once

#include "lib/registry/registry.h"

/* The defaults, except that the mode is `full` and coscheduling goes by that name. */
static inline const struct settings *test_settings(struct arena *arena)
{
    struct settings settings = {.reservation = MODE_FULL,
                                .protect_drivers = true,
                                .suspends = true,
                                .reads_settings = true,
                                .orphan_age = 10 * MINUTE,
                                .max_wait = 30 * SECOND};
    for (size_t i = 0; registry_schedulers[i]; i++) {
        const char *option = registry_schedulers[i]->names_option;
        settings.schedulers[i].scheduler = registry_schedulers[i];
        if (option)
            list_append(arena, &settings.schedulers[i].names,
                        arena_strndup(arena, option, strcspn(option, "-")));
    }
    return ARENA_COPY(arena, settings);
}
