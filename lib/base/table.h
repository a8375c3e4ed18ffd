/* uthash, under the allocation rule of lib/base/memory.h. Include this instead of <uthash.h>. */
#pragma once

#include "lib/base/memory.h"

#define uthash_fatal(message) memory_exhausted()
#include <uthash.h>
#include <utlist.h>
