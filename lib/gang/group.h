/* A PodGroup, Volcano's or coscheduling's, as it is stored. */
#pragma once

#include "lib/base/clock.h"
#include "lib/base/pick.h"
#include "lib/base/resources.h"

enum gang_scheduler { GANG_VOLCANO, GANG_COSCHEDULING, GANG_YUNIKORN, GANG_SCHEDULERS };
enum { GANG_GROUP_KINDS = GANG_YUNIKORN }; /* The schedulers before it have PodGroups. */

#define GANG_VOLCANO_API "scheduling.volcano.sh/v1beta1"
#define GANG_COSCHEDULING_API "scheduling.x-k8s.io/v1alpha1"

enum gang_mode { GANG_NO_MODE, GANG_FULL, GANG_ELASTIC };

const char *gang_mode_name(enum gang_mode mode);
enum gang_mode gang_mode_parse(const char *name);

#define GANG_MANAGED_LABEL "app.kubernetes.io/managed-by"
#define GANG_MANAGER "spark-gang"

/*
 * A holding group stands in until the job's first pod is stored. It has no minResources, so it
 * takes no quota, and a minMember that no job reaches, so nothing runs.
 */
#define GANG_HOLDING_LABEL "spark-gang/holding"
enum { GANG_HOLDING_MEMBERS = 1000000 };

/* How a reservation falls short of what its job wants. While the job waits it does not recover. */
enum gang_reduction { GANG_WHOLE, GANG_FEWER_EXECUTORS, GANG_NOTHING_RESERVED };

/* As GANG_REDUCED_NOTE spells it. NULL for GANG_WHOLE. */
const char *gang_reduction_name(enum gang_reduction reduction);

/*
 * What a group's size was worked out from. It is stored on the group, so that a running job's
 * reservation does not drift when nodes, its application or its executors come and go.
 */
struct gang_basis {
    enum gang_mode mode;
    int32_t executors;         /* GANG_DICTATED for batchSchedulerOptions.resources. */
    struct resources measured; /* A stored executor's size, if it was not the predicted one. */
    enum gang_reduction reduction;
};

enum { GANG_DICTATED = -1 };

struct gang_owner {
    enum { GANG_NO_OWNER, GANG_APP_OWNER, GANG_POD_OWNER, GANG_OTHER_OWNER } kind;
    const char *name, *uid;
};

struct gang_group {
    enum gang_scheduler scheduler;
    const char *namespace, *name, *uid, *version;
    time_t created;

    struct gang_owner owner;  /* GANG_APP_OWNER only for a Kubeflow application as controller. */
    const char *other_owners; /* The remaining references as JSON text, or NULL. */
    bool managed;             /* We created it. */
    bool terminating;
    bool refused; /* Volcano has looked at it, and could not start it. */
    bool gated;   /* Like a holding group, until its first pod's gate is lifted. */

    const char *queue, *priority_class, *phase;
    json_int_t min_member;
    struct resources min_resources;

    struct gang_basis basis;
    const char *run;            /* The application id, where the name could not spell it. */
    time_t held_since;          /* 0 unless it is a holding group. */
    const char *prepared_after; /* See gang_attempt(). */
    const char *pod_settings;   /* What it took over from its pods; see pod_settings.h. */
    time_t stepping_since;      /* When it became its turn to step down; see ledger.h. */
};

extern const struct shape gang_group_shape[];
struct gang_group *gang_group_read(struct arena *arena, enum gang_scheduler scheduler,
                                   const json_t *object);

/* Ours to write: we created it, or it is controlled by a SparkApplication. */
bool gang_group_is_ours(const struct gang_group *group);

/* Volcano's controller puts a pod that names no group into "podgroup-<its owner's UID>". */
bool gang_group_is_automatic(const char *name);

/* The annotations that hold `gated` and the fields from `basis` on. Later releases must keep
 * reading them. */
#define GANG_MODE_NOTE "spark-gang/reserved-mode"
#define GANG_EXECUTORS_NOTE "spark-gang/reserved-executors"
#define GANG_MEASURED_NOTE "spark-gang/executor-requests"
#define GANG_RUN_NOTE "spark-gang/run"
#define GANG_HELD_NOTE "spark-gang/held-since"
#define GANG_PREPARED_NOTE "spark-gang/prepared-after"
#define GANG_REDUCED_NOTE "spark-gang/reduced-to"
#define GANG_SETTINGS_NOTE "spark-gang/pod-settings"
#define GANG_STEPPING_NOTE "spark-gang/stepping-since"
#define GANG_GATED_NOTE "spark-gang/gated"
