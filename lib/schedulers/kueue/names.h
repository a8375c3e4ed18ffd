#pragma once

#include "lib/base/arena.h"

/* A Workload's name: the start of a pod's, and a hash of whatever makes it unique. */
const char *names_for_workload(struct arena *arena, const char *pod, const char *unique);
