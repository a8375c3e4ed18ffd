/* How Spark spells values. It is Java's syntax, and not that of Kubernetes: `1024m` is 1 GiB. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

enum { SPARK_BYTE = 1, SPARK_MIB = 1024 * 1024 };

/* A size such as "2g" or "512MB", in `unit`s and truncated. A bare number is in `unit`s. */
bool spark_parse_size(const char *text, int64_t unit, int64_t *size);

/* The size that a refused spelling means: "2g" for "2Gi", "1536m" for "1.5g". NULL if unclear. */
const char *spark_respell_size(struct arena *arena, const char *text);

bool spark_parse_int(const char *text, int32_t *value);
bool spark_parse_double(const char *text, double *value);

/* Java's trim(). The parsers above take no spaces, since Spark does not trim everywhere. */
const char *spark_trim(struct arena *arena, const char *text);
