#include "test/unit/scratch.h"

#include "lib/base/buffer.h"
#include "lib/base/text.h"

#include <check.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static struct arena *arena;
static char *directory;

void scratch_setup(void)
{
    arena = arena_new();
    directory = arena_printf(arena, "%s/spark-gang-XXXXXX", text_or(getenv("TMPDIR"), "/tmp"));
    ck_assert_ptr_nonnull(mkdtemp(directory));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void scratch_teardown(void)
{
    ck_assert_int_eq(nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    arena_release(&arena);
}

struct arena *scratch_arena(void)
{
    return arena;
}

const char *scratch_path(const char *name)
{
    return arena_printf(arena, "%s/%s", directory, name);
}

const char *scratch_write(const char *name, const char *text)
{
    const char *path = scratch_path(name);
    const char *draft = scratch_path(".draft");
    mkdir(dirname(arena_strdup(arena, path)), S_IRWXU);
    FILE *file = must(fopen(draft, "we"));
    fputs(text, file);
    ck_assert_int_eq(fclose(file), 0);
    ck_assert_int_eq(rename(draft, path), 0);
    return path;
}

const char *scratch_script(const char *name, const char *commands)
{
    const char *path = scratch_write(name, arena_printf(arena, "#!/bin/sh\n%s\n", commands));
    ck_assert_int_eq(chmod(path, S_IRWXU), 0);
    return path;
}

const char *scratch_read(const char *name)
{
    AUTO(buffer_free) struct buffer text = {.limit = MIB};
    struct error error;
    ck_assert_msg(buffer_read_file(&text, scratch_path(name), &error), "%s", error.message);
    return arena_strdup(arena, text.data);
}
