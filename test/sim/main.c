/*
 * The simulator: random clusters and backlogs, each run without spark-gang and with it.
 *
 *     sim [--kueue] FIRST_SEED COUNT
 *     sim --json SEED             without what case_add_obstacles adds
 *
 * Start with world.h, which has the state of a run, and rules.c, which has what must hold.
 */
#include "lib/base/text.h"
#include "test/sim/rules.h"
#include "test/sim/run.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* The seconds from submission to end, of the jobs that finish in both runs. */
struct times {
    int *with_us, *without_us;
    size_t count;
    int only_with_us, only_without_us;
    int at_known_limit, with_full_quota; /* Cases, and not jobs. */
    int suspended, denied_plain, denied_applications;
};

static void add_times(struct times *times, const struct result *result)
{
    times->at_known_limit += result->with_us.meets_known_limit;
    times->with_full_quota += result->with_us.has_full_quota;
    each_job(job, &result->with_us) {
        const struct sim_job *twin = &result->without_us.jobs[job->number];
        times->suspended += job->suspensions > 0;
        *(job->spec->is_plain ? &times->denied_plain : &times->denied_applications) +=
            job->denials > 0;
        times->only_without_us += !job->outcome && twin->outcome == OUTCOME_FINISHED;
        if (job->outcome != OUTCOME_FINISHED)
            continue;
        times->only_with_us += !twin->outcome;
        if (twin->outcome != OUTCOME_FINISHED)
            continue;
        times->with_us[times->count] = job->ended - job->spec->arrives;
        times->without_us[times->count++] = twin->ended - job->spec->arrives;
    }
}

static int ascending(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static void print_times(const char *title, int *seconds, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += seconds[i];
    qsort(seconds, count, sizeof *seconds, ascending);
    printf("  %s: mean %.0f s, 95th percentile %d s\n", title, sum / (double)count,
           seconds[count * 95 / 100]);
}

static void print_summary(const struct times *times, bool is_kueue)
{
    if (!times->count)
        return;
    printf("%d cases end in %s, and %d with a ResourceQuota full of pods that took no turn. That "
           "stops %d jobs that "
           "finish without spark-gang.\n",
           times->at_known_limit,
           is_kueue ? "a lack of nodes, or of quota that Kueue alone does not enforce"
                    : "a deadlock that test/sim/limits.c knows of",
           times->with_full_quota, times->only_without_us);
    printf("For a ResourceQuota, spark-gang suspends %d applications, and refuses the drivers of "
           "%d, and of %d plain jobs.\n",
           times->suspended, times->denied_applications, times->denied_plain);
    printf("%d jobs hang without spark-gang and finish with it. %zu finish either way:\n",
           times->only_with_us, times->count);
    print_times("without spark-gang", times->without_us, times->count);
    print_times("with spark-gang", times->with_us, times->count);
}

static void explain_failure(const struct sim_case *spec, const char *rule, long seed,
                            bool is_traced)
{
    struct sim_case small = shrink_case(*spec, rule);
    printf("It shrinks to:\n");
    case_print(&small);
    struct result result = run_case(&small, is_traced);
    printf("  At %d s, %s.\n", result.with_us.now, result.with_us.complaint);
    if (!is_traced)
        printf("  To see each step: make test-sim SEED=%ld SEEDS=1\n", seed);
}

static long check_regressions(bool is_kueue, long *count)
{
    long failed = 0;
    for (const struct regression *known = case_regressions; known->title; known++) {
        if (known->spec.kueue.is_on != is_kueue)
            continue;
        ++*count;
        struct result result = run_case(&known->spec, false);
        if (known->starts_whole_in_order)
            rules_check_whole_in_order(&result.with_us);
        if (!result.with_us.broken_rule && !result.with_us.meets_known_limit &&
            !result.with_us.has_full_quota)
            continue;
        failed++;
        printf("It is no longer true that %s:\n", known->title);
        case_print(&known->spec);
        printf("  %s\n", result.with_us.broken_rule ? result.with_us.complaint : "It deadlocks.");
    }
    return failed;
}

int main(int argc, char **argv)
{
    long first;
    long count;
    if (argc == 3 && text_is(argv[1], "--json") && text_to_count(argv[2], LONG_MAX, &first)) {
        struct sim_case spec = case_generate((uint64_t)first);
        return export_case(&spec) ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    bool is_kueue = argc == 4 && text_is(argv[1], "--kueue");
    if (argc != 3 + is_kueue || !text_to_count(argv[argc - 2], LONG_MAX / 2, &first) ||
        !text_to_count(argv[argc - 1], INT_MAX, &count) || !count) {
        fprintf(stderr, "usage: %s [--kueue] FIRST_SEED COUNT | --json SEED\n", argv[0]);
        return EXIT_FAILURE;
    }
    ARENA(arena);
    struct times times = {arena_alloc(arena, (size_t)count * MAX_JOBS, sizeof(int)),
                          arena_alloc(arena, (size_t)count * MAX_JOBS, sizeof(int))};
    struct list explained = {0}; /* Shrinking is slow, so it is done once for each rule. */
    long failed = 0;
    for (long seed = first; seed < first + count; seed++) {
        struct sim_case spec = (is_kueue ? case_generate_for_kueue : case_generate)((uint64_t)seed);
        spec = case_add_obstacles(spec, (uint64_t)seed);
        struct result result = run_case(&spec, false);
        const char *rule = result.with_us.broken_rule;
        if (!rule) {
            add_times(&times, &result);
            continue;
        }
        failed++;
        printf("Seed %ld breaks \"%s\": %s.\n", seed, rule, result.with_us.complaint);
        if (!text_among(rule, explained)) {
            list_append(arena, &explained, rule);
            explain_failure(&spec, rule, seed, count == 1);
        }
    }
    failed += check_regressions(is_kueue, &count);
    print_summary(&times, is_kueue);
    printf("%ld passed, %ld failed\n", count - failed, failed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
