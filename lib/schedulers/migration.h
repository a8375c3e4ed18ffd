/* Groups as releases 0.1.0 and 0.2.0 stored them. Nothing else knows their notes. */
#pragma once

#include "lib/plan/group.h"

/* Fills in what the old notes among `notes` say. The rest of `group` has been read. */
void migration_read(const json_t *notes, struct group *group);

/* Puts stand-ins for those notes in `object`, so that a patch from it removes them. */
void migration_serialise(json_t *object, const struct group *group);
