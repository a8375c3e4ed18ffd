/* What Spark is given to build a job's pods from, whoever launches it. */
#pragma once

#include "lib/spark/conf.h"
#include "lib/spark/pod.h"

enum spark_language { SPARK_JVM, SPARK_PYTHON, SPARK_R };

struct spark_submission {
    struct spark_conf *conf;
    const char *field; /* The path of the application's spec, for messages. */
    enum spark_language language;
    bool client_mode;
    bool has_server; /* In client mode: the driver's template is its pod, which Spark leaves alone.
                      */
    struct spark_submission_role {
        bool spark_3;            /* Built by a release before 4.0. */
        const char *field;       /* Where the role is described: "spec.driver". */
        const json_t *template;  /* A pod template, or NULL. */
        const json_t *additions; /* What an operator's webhook adds afterwards, or NULL. */
    } roles[SPARK_ROLES];
};

/* For a launcher's shape: the fields that sizing reads. */
extern const struct shape spark_app_metadata_shape[], spark_template_shape[],
    spark_container_shape[];

/* An object within an application, and its path for messages. */
struct spark_section {
    const json_t *json;
    const char *field;
};

/* Empty if `parent` has no such field. One that is not a mapping is refused. */
struct spark_section spark_enter(struct spark_conf *conf, struct spark_section parent,
                                 const char *name);

/* Sets the key `prefix` + `suffix` to a field's value, if it has one. */
void spark_pass_field(struct spark_conf *conf, struct spark_section section, const char *name,
                      const char *prefix, const char *suffix);

/* Sets `prefix` + `infix` + its key to each value of a map. */
void spark_pass_map(struct spark_conf *conf, struct spark_section map, const char *prefix,
                    const char *infix);

/* Refuses a number where the API server wants text. Taken as absent, it would mislead. */
void spark_check_text(struct spark_conf *conf, const char *parent, const char *name,
                      const json_t *value);

/* The setting that names a role's pod template, or NULL. */
struct spark_setting *spark_template_file(const struct spark_conf *conf, enum spark_role role);

/*
 * The object in the file that a setting names, and its path. spark-submit reads such files from the
 * machine that it runs on, so they may well be here. Empty if this one is not.
 */
struct spark_section spark_read_local_file(struct spark_conf *conf, struct spark_setting *file);

/* As spark-submit decides it: by the main file's name alone. */
enum spark_language spark_language_of(const char *main_file);

/* Whether a version is older than 4.0. One that is absent or unreadable is taken as current. */
bool spark_is_3(const char *version);
long spark_major_version(const char *version); /* 0 if it is no version. */
