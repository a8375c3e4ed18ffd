/*
 * What release 0.2.0 stored under keys that are no longer written. 0.1.0 had no Kueue.
 *
 * Only `places` has to be read. The rest of those keys repeat what other objects show, and stay
 * unread until their pod or Workload is deleted.
 */
#pragma once

#include "lib/base/json.h"

#include <stdint.h>

/* How many places a driver with these annotations has, given its ADMITTED_NOTE. */
int32_t migration_places(const json_t *annotations, int32_t admitted);
