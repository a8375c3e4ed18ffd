#include "lib/base/resources.h"

#include "lib/base/json.h"
#include "lib/base/text.h"

#include <stdlib.h>
#include <string.h>

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct amount *)a)->name, ((const struct amount *)b)->name);
}

/* Nearly every list has these two, and the cache holds tens of thousands of lists. */
static const char *keep_name(struct arena *arena, const char *name)
{
    if (text_is(name, "cpu"))
        return "cpu";
    return text_is(name, "memory") ? "memory" : arena_strdup(arena, name);
}

bool resources_parse(struct arena *arena, const json_t *json, struct resources *resources,
                     struct error *error)
{
    *resources = (struct resources){0};
    if (!json_is_object(json))
        return !json || json_is_null(json) || fail(error, "must map resource names to quantities");
    struct amount *items = arena_alloc(arena, json_object_size(json), sizeof *items);
    size_t count = 0;
    bool valid = true;
    json_each_field(name, written, json) {
        quantity value;
        if (!quantity_from_json(written, &value))
            valid = fail(error, "%s: %s is not a Kubernetes quantity such as 500m, 2 or 4Gi", name,
                         json_format(arena, written));
        else if (value)
            items[count++] = (struct amount){keep_name(arena, name), value};
    }
    qsort(items, count, sizeof *items, by_name);
    *resources = (struct resources){items, count};
    return valid;
}

struct resources resources_read(struct arena *arena, const json_t *json)
{
    struct resources resources;
    struct error ignored;
    resources_parse(arena, json, &resources, &ignored);
    return resources;
}

struct resources resources_copy(struct arena *arena, struct resources resources)
{
    struct amount *items = arena_alloc(arena, resources.count, sizeof *items);
    for (size_t i = 0; i < resources.count; i++)
        items[i] =
            (struct amount){keep_name(arena, resources.items[i].name), resources.items[i].value};
    return (struct resources){items, resources.count};
}

const char *resources_format(struct arena *arena, const char *name, quantity value)
{
    bool bytes = text_is(name, "memory") || text_is(name, "ephemeral-storage") ||
                 text_starts(name, "hugepages-");
    return quantity_format(arena, value, bytes);
}

json_t *resources_json(struct resources resources)
{
    ARENA(arena);
    json_t *json = json_object();
    resources_each(item, resources)
        json_object_set_new(json, item->name,
                            json_string(resources_format(arena, item->name, item->value)));
    return json;
}

const char *resources_describe(struct arena *arena, struct resources resources)
{
    enum { SHOWN = 16 };
    const char *text = "";
    for (size_t i = 0; i < resources.count && i < SHOWN; i++) {
        const struct amount *item = &resources.items[i];
        text = arena_printf(arena, "%s%s%s %s", text, i ? ", " : "", item->name,
                            resources_format(arena, item->name, item->value));
    }
    if (resources.count > SHOWN)
        return arena_printf(arena, "%s and %zu more", text, resources.count - SHOWN);
    return resources.count ? text : "nothing";
}

quantity resources_get(struct resources resources, const char *name)
{
    if (!resources.count)
        return 0;
    const struct amount *found = bsearch(&(struct amount){.name = name}, resources.items,
                                         resources.count, sizeof *found, by_name);
    return found ? found->value : 0;
}

enum operation { REPLACE, ADD, MAX };

static quantity apply(enum operation operation, quantity a, int32_t times, quantity b)
{
    if (operation == ADD)
        return quantity_clamp(a + times * b);
    return operation == MAX && a > b ? a : b;
}

/* Merges two sorted lists. Names that `b` lacks keep their value from `a`. */
static struct resources combine(struct arena *arena, enum operation operation, struct resources a,
                                int32_t times, struct resources b)
{
    if (!b.count)
        return a;
    struct amount *items = arena_alloc(arena, a.count + b.count, sizeof *items);
    size_t count = 0;
    for (size_t i = 0, j = 0; i < a.count || j < b.count;) {
        int order = i == a.count ? 1 : -1;
        if (i < a.count && j < b.count)
            order = by_name(&a.items[i], &b.items[j]);
        struct amount item = order <= 0 ? a.items[i++] : (struct amount){b.items[j].name, 0};
        if (order >= 0)
            item.value = apply(operation, item.value, times, b.items[j++].value);
        if (item.value)
            items[count++] = item;
    }
    return (struct resources){items, count};
}

struct resources resources_with(struct arena *arena, struct resources resources, const char *name,
                                quantity value)
{
    struct amount one = {name, quantity_clamp(value)};
    return combine(arena, REPLACE, resources, 1, (struct resources){&one, 1});
}

struct resources resources_add(struct arena *arena, struct resources a, int32_t times,
                               struct resources b)
{
    return combine(arena, ADD, a, times, b);
}

struct resources resources_tally(struct arena *arena, struct resources sum, int32_t times,
                                 struct resources more, struct resources real)
{
    enum { MOST_NAMES = 32 };
    struct resources taken = more;
    if (sum.count + more.count > MOST_NAMES)
        resources_each(item, more)
            if (!resources_get(sum, item->name) && !resources_get(real, item->name))
                taken = resources_with(arena, taken, item->name, 0);
    return resources_add(arena, sum, times, taken);
}

struct resources resources_max(struct arena *arena, struct resources a, struct resources b)
{
    return combine(arena, MAX, a, 1, b);
}

bool resources_fit(struct resources wanted, struct resources room)
{
    resources_each(item, wanted)
        if (item->value > resources_get(room, item->name))
            return false;
    return true;
}

bool resources_equal(struct resources a, struct resources b)
{
    return resources_fit(a, b) && resources_fit(b, a);
}

struct resources resources_min(struct arena *arena, struct resources a, struct resources b)
{
    return resources_add(arena, a, -1, resources_add(arena, a, -1, b));
}
