/* The labels, annotations and gates of Kueue's that we read or set, and our own beside them. */
#pragma once

#define KUEUE_API "kueue.x-k8s.io/v1beta2"
#define KUEUE_PREFIX "kueue.x-k8s.io/"
#define PROVISIONING_PREFIX "provreq." KUEUE_PREFIX

#define QUEUE_LABEL KUEUE_PREFIX "queue-name"
#define PRIORITY_LABEL KUEUE_PREFIX "priority-class"
#define TIME_LIMIT_LABEL KUEUE_PREFIX "max-exec-time-seconds"
#define HELD_BY_NOTE KUEUE_PREFIX "admission-gated-by"

/* What a pod is given as it is let go. */
#define WORKLOAD_NOTE KUEUE_PREFIX "workload"
#define POD_SET_LABEL KUEUE_PREFIX "podset"
#define LOCAL_QUEUE_LABEL KUEUE_PREFIX "local-queue-name"
#define CLUSTER_QUEUE_LABEL KUEUE_PREFIX "cluster-queue-name"

#define TOPOLOGY_PREFIX KUEUE_PREFIX "podset-"
#define REQUIRED_TOPOLOGY TOPOLOGY_PREFIX "required-topology"
#define PREFERRED_TOPOLOGY TOPOLOGY_PREFIX "preferred-topology"
#define ANY_TOPOLOGY TOPOLOGY_PREFIX "unconstrained-topology"
#define TOPOLOGY_GROUP TOPOLOGY_PREFIX "group-name"

/* Kueue lifts this one itself, once it has pinned the pod to the nodes that it assigned. */
#define TOPOLOGY_GATE KUEUE_PREFIX "topology"

#define KUEUE_GATE "spark-gang/kueue"

/* On an executor and on a Workload: the UID of its driver, if that driver is gated too. */
#define DRIVER_NOTE "spark-gang/gated-driver"

/*
 * The state of its Workload that a pod was last checked against: the workload_admission under which
 * a driver was let go, or the version and the places at which run_fence held a pod back.
 */
#define ADMISSION_NOTE "spark-gang/admission"

#define SPEC_NOTE "spark-gang/spec"       /* On a job's Workload: a digest of what we gave it. */
#define MEMBERS_NOTE "spark-gang/members" /* On a batch: its executors' resource versions. */
