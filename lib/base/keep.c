#include "lib/base/keep.h"

#include "lib/base/text.h"

struct keeper keeper_open(struct arena *arena)
{
    return (struct keeper){arena, arena_size(arena) + KEEP_LIMIT};
}

bool keeper_has_room(struct keeper *keeper, const char *field, size_t size)
{
    bool fits = arena_size(keeper->arena) + size <= keeper->end;
    if (!fits && !keeper->left_out)
        keeper->left_out = field;
    return fits;
}

const char *keep_text(struct keeper *keeper, const char *field, const char *text)
{
    bool fits = text && keeper_has_room(keeper, field, strlen(text));
    return fits ? arena_strdup(keeper->arena, text) : NULL;
}

const char *keep_json(struct keeper *keeper, const char *field, const json_t *json)
{
    ARENA(scratch);
    return keep_text(keeper, field, json ? json_format(scratch, json) : NULL);
}

void keep_item(struct keeper *keeper, const char *field, struct list *list, const char *text)
{
    const char *kept = keep_text(keeper, field, text);
    if (kept)
        list_append(keeper->arena, list, kept);
}

struct resources keep_resources(struct keeper *keeper, const char *field, struct resources all)
{
    size_t size = 0;
    resources_each(amount, all)
        size += sizeof *amount + strlen(amount->name);
    if (!size || keeper_has_room(keeper, field, size))
        return resources_copy(keeper->arena, all);
    struct resources cpu =
        resources_with(keeper->arena, (struct resources){0}, "cpu", resources_get(all, "cpu"));
    return resources_with(keeper->arena, cpu, "memory", resources_get(all, "memory"));
}

struct resources keep_resources_at(struct keeper *keeper, const char *field, const json_t *json)
{
    if (!json)
        return (struct resources){0};
    ARENA(scratch);
    return keep_resources(keeper, field, resources_read(scratch, json));
}

struct pairs keep_pairs(struct keeper *keeper, const json_t *object, bool (*wanted)(const char *))
{
    enum { MOST_PAIRS = 64 };
    struct pair kept[MOST_PAIRS];
    size_t count = 0;
    json_each_field(key, value, object) {
        if (!json_is_string(value) || (wanted && !wanted(key)))
            continue;
        size_t size = (count + 1) * sizeof *kept + strlen(key) + json_string_length(value);
        if (count < MOST_PAIRS && arena_size(keeper->arena) + size <= keeper->end)
            kept[count++] = (struct pair){arena_strdup(keeper->arena, key),
                                          arena_strdup(keeper->arena, json_string_value(value))};
        else if (!keeper->left_out)
            keeper->left_out =
                arena_printf(keeper->arena, "label or annotation %.*s", LONGEST_KEPT_TEXT, key);
    }
    struct pair *items = arena_alloc(keeper->arena, count, sizeof *items);
    return (struct pairs){memcpy(items, kept, count * sizeof *kept), count};
}
