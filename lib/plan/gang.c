#include "lib/plan/gang.h"

struct resources gang_size(struct arena *arena, const struct gang *gang, int32_t part)
{
    if (part == GANG_NOTHING)
        return (struct resources){0};
    return part == GANG_WHOLE ? gang->whole
                              : resources_add(arena, gang->driver, part, gang->executor);
}

int32_t gang_fit(const struct gang *gang, struct room room)
{
    if (!ledger_shortage(room, gang->whole).need)
        return GANG_WHOLE;
    if (ledger_shortage(room, gang->driver).need || !gang->executor.count)
        return GANG_NOTHING;
    int32_t count = gang_lesser(gang->executors, GANG_WHOLE - 1);
    resources_each(need, gang->executor) {
        struct amount left = {need->name, ledger_headroom(room, need->name).left};
        count = capacity_executors_within(left, gang->driver, gang->executor, count);
    }
    return count;
}

int32_t gang_within(const struct gang *gang, struct resources most)
{
    if (!resources_fit(gang->driver, most))
        return GANG_NOTHING;
    int32_t count = gang_lesser(gang->executors, GANG_WHOLE - 1);
    resources_each(need, gang->executor) {
        struct amount left = {need->name, resources_get(most, need->name)};
        count = capacity_executors_within(left, gang->driver, gang->executor, count);
    }
    return count;
}

struct shortage gang_shortage(const struct gang *gang, struct room room, int32_t part)
{
    ARENA(scratch);
    struct shortage shortage = {0};
    if (part < gang->executors)
        shortage = ledger_shortage(room, gang_size(scratch, gang, part + 1));
    if (!shortage.need)
        return ledger_shortage(room, gang->whole);
    quantity whole = resources_get(gang->whole, shortage.headroom.resource);
    shortage.need = whole > shortage.need ? whole : shortage.need;
    return shortage;
}
