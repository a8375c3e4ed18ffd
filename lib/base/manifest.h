/*
 * Kubernetes objects from the YAML or JSON files that people keep.
 *
 * Scalars are typed as kubectl types them (YAML 1.1, so `yes` is a boolean). The exception is
 * `sparkConf`, whose values are all text to Spark and keep their spelling.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

struct manifest {
    const json_t *object;
    const char *file;
    size_t line;        /* Where the object starts. */
    struct list places; /* For manifest_line. */
};

/*
 * Appends a `struct manifest` for each document in the text, and for each item of a `kind: List`.
 * Empty documents are skipped. An error names the file and line. Text that holds far more values
 * than real text of its length, as aliases can make it, is refused before they are built.
 */
bool manifests_parse(struct arena *arena, const char *file, const char *text, size_t length,
                     struct list *manifests, struct error *error);

/* The same with a fixed limit, for a tenant's text. Keys count, and so does each 64 bytes of text.
 */
bool manifests_parse_within(struct arena *arena, const char *file, const char *text, size_t length,
                            size_t most_values, struct list *manifests, struct error *error);

/* manifests_parse for a file, standard input ("-"), or a directory's own .yaml, .yml and .json
 * files. */
bool manifests_read(struct arena *arena, const char *path, struct list *manifests,
                    struct error *error);

/* The paths of the files that manifests_read would read, in order. */
struct list manifests_files(struct arena *arena, const char *path);

/* The line on which `value`, a part of the object, is written. The object's own if unknown. */
size_t manifest_line(const struct manifest *manifest, const json_t *value);
