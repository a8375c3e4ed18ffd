/*
 * Spark's configuration, in which every setting remembers where the user wrote it.
 *
 * The typed readers do not fail. They answer with the fallback for a setting that is NULL, and
 * also for one that Spark would refuse, after adding to `errors`. So a calculation runs straight
 * through, finds all its mistakes at once, and is sound if `refusals` has not grown.
 */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

struct spark_setting {
    const char *key, *value;
    const char *field;    /* As the user knows it: "spec.driver.memory". */
    const json_t *source; /* The value in the application, if it came from one. */
    bool refused;
};

struct spark_remark {
    const char *message; /* Starts with the field. */
    const json_t *source;
};

struct spark_conf {
    struct arena *arena;
    struct list settings;
    json_t *index;                /* From key to place in `settings`. */
    struct list errors, warnings; /* Of struct spark_remark. A setting has at most one error. */
    size_t refusals;
};

struct spark_conf *spark_conf_new(struct arena *arena);

/* The last setting of a key wins. Borrows the strings. */
void spark_conf_set(struct spark_conf *conf, struct spark_setting setting);

/* The setting for a key, or NULL. */
struct spark_setting *spark_conf_find(const struct spark_conf *conf, const char *format, ...)
    PRINTF(2, 3);

/* The settings whose keys start with `prefix`, as an object from the rest of the key to text. */
json_t *spark_conf_under(const struct spark_conf *conf, const char *prefix);

/* Trimmed, and with each ${other.key} replaced. */
const char *spark_conf_text(struct spark_conf *conf, struct spark_setting *setting,
                            const char *fallback);

int64_t spark_conf_size(struct spark_conf *conf, struct spark_setting *setting, int64_t unit,
                        int64_t fallback);
int32_t spark_conf_int(struct spark_conf *conf, struct spark_setting *setting, int32_t fallback);
double spark_conf_double(struct spark_conf *conf, struct spark_setting *setting, double fallback);
bool spark_conf_bool(struct spark_conf *conf, struct spark_setting *setting);

/* Both record `field: "value" ` and then the formatted text. The value may be NULL. */
void spark_conf_refuse(struct spark_conf *conf, struct spark_setting *setting, const char *format,
                       ...) PRINTF(3, 4);
void spark_conf_warn(struct spark_conf *conf, const struct spark_setting *setting,
                     const char *format, ...) PRINTF(3, 4);

/* Refuses a size, with the right spelling where it can be guessed. */
void spark_conf_refuse_size(struct spark_conf *conf, struct spark_setting *setting);

/* A string, number or boolean as text. NULL for anything else. */
const char *spark_scalar_text(struct arena *arena, const json_t *json);
