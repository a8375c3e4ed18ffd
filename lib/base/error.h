/*
 * The one error type. A function that can fail returns false or NULL and fills in its last
 * argument. Callers add what they know as the error rises.
 */
#pragma once

#include "lib/base/memory.h"

#include <stdbool.h>

struct error {
    int status;     /* The HTTP status of a refused API call, otherwise 0. */
    char cause[64]; /* That refusal's details.causes[0].reason, otherwise "". */
    char message[1024];
};

/* Both return false, so that `return fail(...)` ends a function. */
bool fail(struct error *error, const char *format, ...) PRINTF(2, 3);

/* Puts "context: " in front of the message, and keeps the other fields. */
bool fail_in(struct error *error, const char *format, ...) PRINTF(2, 3);
