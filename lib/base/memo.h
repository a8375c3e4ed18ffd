/* Answers that are remembered for a while, and no more of them than a fixed number. Thread-safe. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/clock.h"

struct memo;

struct memo *memo_new(size_t capacity, millis lifetime);
void memo_free(struct memo *memo);

/* `value` lives in `owner`, which the memo retains. Both are NULL for "there is none". */
void memo_put(struct memo *memo, const char *key, struct arena *owner, const void *value);

/* Returns whether the key is remembered. The value, if wanted, then lives as long as `arena`. */
bool memo_get(struct memo *memo, struct arena *arena, const char *key, const void **value);
