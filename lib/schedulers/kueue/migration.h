/*
 * What release 0.2.0 stored under keys that are no longer written. 0.1.0 had no Kueue.
 *
 * It gave each further executor a Workload of its own, which now reads as a batch with no members
 * left. Its other old keys repeat what other objects show, and stay unread until their object goes.
 */
#pragma once

#include "lib/base/json.h"

#include <stdint.h>

/* The ADMITTED_NOTE among a driver's or a Workload's annotations, or INT32_MAX. */
int32_t migration_places(const json_t *annotations);

/* The name of the Workload that 0.2.0 made for the executor with this metadata alone, or NULL. */
const char *migration_counted_in(struct arena *arena, const json_t *metadata);
