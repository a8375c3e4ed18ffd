#include "lib/schedulers/kueue/refusal.h"

#include "lib/base/text.h"

#include <string.h>

#define POD_SET "couldn't assign flavors to pod set "
#define PREEMPTING "Pending the preemption of "
#define USED_QUOTA "unused quota"
#define TOO_LARGE "maximum capacity"

static bool has(const char *text, const char *words)
{
    return text && strstr(text, words);
}

bool refusal_is_preempting(const struct workload *workload)
{
    return has(workload->refusal, PREEMPTING);
}

bool refusal_is_of_used_quota(const struct workload *workload)
{
    return has(workload->refusal, USED_QUOTA);
}

bool refusal_is_of_pods(const struct workload *workload)
{
    return has(workload->refusal, POD_SET);
}

/* One resource that one flavor has too little of. */
struct lack {
    const char *resource, *flavor;
    quantity more;        /* What others would have to give up. */
    quantity most, asked; /* Or what an empty queue could give the pod set, and what it asks. */
};

static const char *word(struct list words, size_t index)
{
    return index < words.count ? words.items[index] : "";
}

static quantity amount(struct list words, size_t index)
{
    quantity value = 0;
    return quantity_parse(word(words, index), &value) ? value : 0;
}

/*
 * insufficient unused quota for cpu in flavor spot, 2 more needed
 * insufficient quota for cpu in flavor spot, previously considered podsets requests (1) + current
 *     podset request (8) > maximum capacity (4)
 */
static struct list lacks_in(struct arena *arena, const char *text)
{
    enum { RESOURCE = 2, FLAVOR = 5, MORE = 6, PREVIOUS = 10, CURRENT = 15, MAXIMUM = 19 };
    struct list words = text_split(arena, text_or(text, ""), " ,()");
    struct list lacks = {0};
    for (size_t i = 1; i < words.count; i++) {
        if (!text_is(word(words, i), "quota") || !text_is(word(words, i + 1), "for"))
            continue;
        struct lack lack = {word(words, i + RESOURCE), word(words, i + FLAVOR)};
        if (text_is(word(words, i - 1), "unused")) {
            lack.more = amount(words, i + MORE);
        } else {
            lack.most = amount(words, i + MAXIMUM) - amount(words, i + PREVIOUS);
            lack.asked = amount(words, i + CURRENT);
        }
        list_append(arena, &lacks, ARENA_COPY(arena, lack));
    }
    return lacks;
}

/* What is said of one role's pod set, or NULL. */
static const char *part_on(struct arena *arena, const char *refusal, enum spark_role role)
{
    const char *opening = arena_printf(arena, POD_SET "%s: ", spark_role_name(role));
    const char *start = refusal ? strstr(refusal, opening) : NULL;
    if (!start)
        return NULL;
    start += strlen(opening);
    const char *end = strstr(start, "; " POD_SET);
    return end ? arena_strndup(arena, start, (size_t)(end - start)) : start;
}

/* Whether some flavor could give `wanted` of the `count` pods, once nothing else runs. */
static bool could_have(struct list lacks, int32_t wanted, int32_t count)
{
    list_each(const struct lack, lack, lacks) {
        bool flavor_could = true;
        list_each(const struct lack, other, lacks)
            if (text_is(other->flavor, lack->flavor) && other->asked && count > 0)
                flavor_could &= other->asked / count * wanted <= other->most;
        if (flavor_could)
            return true;
    }
    return false;
}

bool refusal_is_of_size(const struct workload *workload)
{
    ARENA(scratch);
    const char *part = part_on(scratch, workload->refusal, SPARK_EXECUTOR);
    return has(part, TOO_LARGE) && !could_have(lacks_in(scratch, part), 1, 1);
}

int32_t refusal_executors_needed(const struct workload *preemptor, const struct pod_set *victim)
{
    if (!refusal_is_preempting(preemptor))
        return 0;
    ARENA(scratch);
    struct list rest =
        text_split(scratch, strstr(preemptor->refusal, PREEMPTING) + strlen(PREEMPTING), " ");
    long victims = 1;
    text_to_count(word(rest, 0), INT32_MAX, &victims);
    struct list flavors = text_split(scratch, victim->flavors, ",");
    struct list lacks = lacks_in(scratch, preemptor->refusal);
    quantity needed = 0;
    list_each(const struct lack, lack, lacks) {
        quantity each = resources_get(victim->place, lack->resource);
        if (each && text_among(lack->flavor, flavors) && (lack->more + each - 1) / each > needed)
            needed = (lack->more + each - 1) / each;
    }
    needed = victims > 1 ? (needed + victims - 1) / victims : needed;
    return needed < INT32_MAX ? (int32_t)needed : INT32_MAX;
}

/* The first whose words Kueue uses. Those that waiting cures come first: another flavor may do. */
static const struct {
    const char *words;
    struct diagnosis diagnosis;
} known[] = {
    {"allows to fit only", {"unschedulable", .fix = "make room on its flavor's nodes, or add one"}},
    {"doesn't allow to fit",
     {"unschedulable", .fix = "make room on its flavor's nodes, or add one"}},
    {"no topology domains", {"unschedulable", .fix = "add a node to its flavor"}},
    {"PodsReady condition",
     {"admission-blocked",
      .fix = "wait for the pods of the Workload that was admitted last to run"}},
    {TOO_LARGE, {"too-large", true, .fix = "make its pods smaller, or raise that quota"}},
    {"unavailable in ClusterQueue",
     {"refused", true, .fix = "add that resource to the ClusterQueue, or use another queue"}},
    {"untolerated taint",
     {"refused", true,
      .fix = "add that toleration to the flavor or to the job, or use another queue"}},
    {"doesn't match node affinity",
     {"refused", true,
      .fix =
          "give the ClusterQueue a flavor for the nodes that it selects, or change its selector"}},
    {"TopologyAwareScheduling",
     {"refused", true, .fix = "make its topology annotations and its flavor's topologyName agree"}},
    {"does not contain the requested level",
     {"refused", true, .fix = "name a level of the flavor's Topology in its annotation"}},
    {"doesn't match ClusterQueue selector",
     {"refused", true,
      .fix =
          "make the ClusterQueue's namespaceSelector match this namespace, or use another queue"}},
    {"LimitRange",
     {"refused", true, .fix = "change the size of its pods or the LimitRange, and submit again"}},
};

static const struct diagnosis full = {"queue-full",
                                      .fix = "wait for other jobs to end, or raise the quota"};

static struct diagnosis diagnose_words(const char *text, bool is_inadmissible)
{
    for (size_t i = 0; i < COUNT(known); i++)
        if (has(text, known[i].words))
            return known[i].diagnosis;
    if (is_inadmissible)
        return (struct diagnosis){"refused", true, .fix = "correct what Kueue names"};
    return (struct diagnosis){"not-admitted", .fix = "its Workload's status and Events say more"};
}

struct diagnosis refusal_diagnose(struct arena *arena, const struct workload *workload)
{
    /* Kueue may look only at the first in line, or at one of several that are alike. */
    struct diagnosis found = full;
    if (workload->refusal && !refusal_is_of_used_quota(workload))
        found = diagnose_words(workload->refusal, workload->is_inadmissible);
    found.reason = text_or(workload->refusal, "it has not admitted the job yet");
    for (enum spark_role role = 0; role < SPARK_ROLES; role++) {
        const struct pod_set *set = workload->sets[role];
        const char *part = set ? part_on(arena, workload->refusal, role) : NULL;
        if (!part)
            continue;
        bool can_start = could_have(lacks_in(arena, part), 1, set->count);
        found = can_start ? full : diagnose_words(part, false);
        found.reason = part;
        if (found.is_fault) {
            found.reason = arena_printf(arena, "no flavor suits its %s: %s",
                                        role == SPARK_DRIVER ? "driver" : "executors", part);
            break;
        }
    }
    return found;
}
