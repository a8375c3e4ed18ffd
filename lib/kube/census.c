#include "lib/kube/census.h"

#include "lib/base/table.h"

#include <stdlib.h>

struct census_set {
    UT_hash_handle hh;
    uint64_t key;
    struct census_counts counts;
    struct census_member *members;
    size_t count;
};

static struct census_set *find_set(const struct census *census, uint64_t key)
{
    struct census_set *set;
    HASH_FIND(hh, census->sets, &key, sizeof key, set);
    return set;
}

static struct census_member *find_member(const struct census_set *set, uint64_t id)
{
    for (size_t i = 0; set && i < set->count; i++)
        if (set->members[i].id == id)
            return &set->members[i];
    return NULL;
}

static void drop_member(struct census_set *set, struct census_member *member)
{
    set->counts.in_state[member->state]--;
    *member = set->members[--set->count];
}

static void drop_set(struct census *census, struct census_set *set)
{
    HASH_DEL(census->sets, set);
    free(set->members);
    free(set);
}

bool census_put(struct census *census, uint64_t key, struct census_member member)
{
    struct census_set *set = find_set(census, key);
    if (!set) {
        set = must(calloc(1, sizeof *set));
        set->key = key;
        HASH_ADD(hh, census->sets, key, sizeof key, set);
    }
    struct census_member *place = find_member(set, member.id);
    bool has_changed = !place || place->state != member.state;
    if (place) {
        set->counts.in_state[place->state]--;
    } else {
        set->members = must(reallocarray(set->members, set->count + 1, sizeof member));
        place = &set->members[set->count++];
    }
    *place = member;
    set->counts.in_state[member.state]++;
    return has_changed;
}

bool census_remove(struct census *census, uint64_t key, uint64_t id)
{
    struct census_set *set = find_set(census, key);
    struct census_member *member = find_member(set, id);
    if (!member)
        return false;
    drop_member(set, member);
    if (!set->count)
        drop_set(census, set);
    return true;
}

void census_end_list(struct census *census, const void *watch, unsigned list)
{
    struct census_set *set, *next;
    HASH_ITER(hh, census->sets, set, next) {
        for (size_t i = set->count; i-- > 0;)
            if (set->members[i].watch == watch && set->members[i].list != list)
                drop_member(set, &set->members[i]);
        if (!set->count)
            drop_set(census, set);
    }
}

struct census_counts census_count(const struct census *census, uint64_t set)
{
    const struct census_set *found = find_set(census, set);
    return found ? found->counts : (struct census_counts){0};
}

void census_free(struct census *census)
{
    while (census->sets)
        drop_set(census, census->sets);
}
