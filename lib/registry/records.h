/*
 * From Kubernetes' objects to our records, where that takes every scheduler or launcher to say
 * which labels matter or whose an object is. Each copies what it keeps, within the
 * limits of keep.h.
 */
#pragma once

#include "lib/plan/submitted.h"
#include "lib/registry/registry.h"
#include "lib/spark/predict.h"

/* The fields that records_read_pod looks at, and every label, since an affinity may select any. */
extern const struct shape records_pod_shape[];
extern const struct shape records_new_pod_shape[]; /* Those of them that matter at admission. */

/* The labels and annotations that concern scheduling. */
extern struct shape records_marks_shape[];
struct spark_marks records_read_marks(struct keeper *keeper, const json_t *metadata);

/* A pod that a scheduler made gets SPARK_NO_ROLE, whatever its labels. */
struct spark_pod *records_read_pod(struct arena *arena, const json_t *object);

/* A ConfigMap of spark-submit's. It borrows from `object`. */
extern const struct shape records_settings_shape[];
struct settings_map records_read_settings(const json_t *object);

struct group *records_read_group(struct arena *arena, const struct scheduler *scheduler,
                                 const json_t *object);

/* Never fails: what cannot be sized is in `error`. */
struct spark_app *records_read_app(struct arena *arena, const struct launcher *launcher,
                                   const json_t *object);

/* A schedule, as an application with the schedule's own name and annotations. */
struct spark_app *records_read_schedule(struct arena *arena, const struct launcher *launcher,
                                        const json_t *object);

/*
 * The first and last steps of records_read_app, for a caller that adds settings or shows the
 * arithmetic. The first adds to `conf`, and borrows from `object`, whose spec was at `field`.
 */
struct spark_submission records_read_submission(const struct launcher *launcher,
                                                struct spark_conf *conf, const json_t *object,
                                                const char *field);
struct spark_app *records_app_of(struct arena *arena, const struct launcher *launcher,
                                 const json_t *object, const struct spark_submission *submission,
                                 const struct spark_prediction *prediction);
