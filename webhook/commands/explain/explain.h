/* What `spark-gang explain` makes of one job. */
#pragma once

#include "lib/base/manifest.h"
#include "lib/plan/planner.h"
#include "lib/spark/predict.h"

/* What the command line says about every job. */
struct explain_request {
    const char *namespace;
    const struct spark_conf *defaults;  /* From --properties-file. */
    const struct spark_conf *overrides; /* From --conf. */
    const char *main_file, *spark_version, *deploy_mode;
    const char *default_scheduler; /* The operator's. */
};

struct explain_input {
    struct list jobs, others; /* Of struct manifest. */
    bool shows_cluster;       /* Some of the others are queues, nodes or the like. */
    bool incomplete;          /* Something could not be read, and standard error says what. */
};

/* Adds a file or a directory to `input`, going on past whatever cannot be read. */
void explain_read(struct arena *arena, const char *path, struct explain_input *input);

/* The kinds of the objects that are not jobs: "ConfigMap, Queue". */
const char *explain_kinds_read(struct arena *arena, const struct explain_input *input);

struct cluster;
void explain_fill_cluster(struct cluster *cluster, const struct explain_input *input);

struct explanation {
    const char *kind, *namespace, *name;
    const struct manifest *manifest; /* NULL for a plain spark-submit. */
    const struct launcher *launcher;
    struct spark_prediction prediction;
    struct list errors, warnings; /* Texts. After an error, nothing below is filled in. */

    struct decision decision;
    struct list hints; /* Of struct pair: the settings that a plain spark-submit should add. */
};

/* The launcher of an application or a schedule, or NULL for any other object. */
const struct launcher *explain_launcher_of(const struct manifest *manifest);

/* Both live in the view's arena. */
struct explanation explain_application(struct plan_view *view,
                                       const struct explain_request *request,
                                       const struct manifest *manifest);
struct explanation explain_submit(struct plan_view *view, const struct explain_request *request);

/*
 * If hints would change what a plain job reserves, puts them on the pods of `app` and returns them
 * as settings.
 */
struct list explain_add_hints(struct plan_view *view, struct spark_app *app);

void explain_print_text(const struct explanation *explanation);

/* As an item of an array, whose brackets and commas are the caller's. */
void explain_print_json(const struct explanation *explanation);
