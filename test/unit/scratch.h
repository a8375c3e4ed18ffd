/* A temporary directory and an arena for one test. Use the first two as a checked fixture. */
#pragma once

#include "lib/base/arena.h"

void scratch_setup(void);
void scratch_teardown(void);

struct arena *scratch_arena(void);
const char *scratch_path(const char *name);

/* Replaces the file in one step, making its directory if needed. Returns its path. */
const char *scratch_write(const char *name, const char *text);

/* An executable shell script. */
const char *scratch_script(const char *name, const char *commands);

const char *scratch_read(const char *name);

#define assert_contains(text, part)                                                                \
    ck_assert_msg(strstr(text, part), "\"%s\" does not contain \"%s\"", text, part)
