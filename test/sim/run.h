/* Runs one case without spark-gang and with it. */
#pragma once

#include "test/sim/world.h"

/* Both point to the case, as they were when the runs ended. */
struct result {
    struct world without_us, with_us;
};

struct result run_case(const struct sim_case *spec, bool is_traced);

/* A simpler case that breaks the same rule; see shrink.c. */
struct sim_case shrink_case(struct sim_case spec, const char *rule);

/* Prints the case and its results as JSON, or says why it cannot; see export.c. */
bool export_case(const struct sim_case *spec);
