# The objects that the planner's cases are made from. Each document of the other files is a case
# (those of Kueue differ a little; see kueue_objects.yaml):
#
#   case:       what it shows
#   mode, autoscaling:  the flags, if they are not full and false
#   stored:     a list of {template: changes}; null removes a field
#   unchanged for:  for how many seconds the line has seen just these
#   admit:      a pod, as {template: changes}, or
#   reconcile:  {app: NAME} or {run: ID}, and a scheduler if it is not volcano
#   expect:     create, update or delete (the body that is sent), denial, again, and each notice by
#               its reason: what is not listed must not happen. Optionally state, group, and pod
#               (the changes to it).
#   then:       the same, for the plan after that write. Without it nothing is written again.
#
# An expected mapping may leave fields out. `untouched` is a field that must be absent, and
# "... text" is any string that contains the text. The time is 2026-01-01T12:00:00Z.

# Every pod is 1 core and 1Gi, so with its four executors the job needs 5 and 5Gi.
app:
  apiVersion: sparkoperator.k8s.io/v1beta2
  kind: SparkApplication
  metadata: {name: pi, uid: app-1}
  spec:
    batchScheduler: volcano
    batchSchedulerOptions: {queue: q}
    driver: {cores: 1, memory: 640m}
    executor: {cores: 1, memory: 640m, instances: 4}
running_app:
  like: {app: {status: {applicationState: {state: RUNNING}, submissionID: s1}}}

# A plain spark-submit's driver, before it is admitted.
plain:
  apiVersion: v1
  kind: Pod
  metadata:
    namespace: default
    name: pi-driver
    labels: {spark-role: driver, spark-app-selector: r1}
  spec:
    schedulerName: volcano
    containers: [{resources: {requests: {cpu: 1, memory: 1Gi}}}]
new_driver:
  like: {plain: {metadata: {labels: {sparkoperator.k8s.io/app-name: pi}}}}
driver:
  like:
    new_driver:
      metadata:
        uid: driver-1
        creationTimestamp: "2026-01-01T11:59:30Z"
        labels: {sparkoperator.k8s.io/submission-id: s1}
        annotations: {scheduling.k8s.io/group-name: spark-pi-pg}
bound_driver:
  like: {driver: {spec: {nodeName: node}}}
executor:
  like:
    bound_driver:
      metadata:
        name: pi-exec-1
        uid: executor-1
        labels: {spark-role: executor}
        ownerReferences: [{kind: Pod, name: pi-driver, uid: driver-1}]

plain_driver:
  like:
    plain:
      metadata:
        uid: driver-1
        creationTimestamp: "2026-01-01T11:59:30Z"
        annotations: {scheduling.k8s.io/group-name: r1-podgroup, scheduling.volcano.sh/queue-name: q}
feature_step_driver:
  like:
    plain_driver:
      metadata:
        labels: {spark-app-selector: spark-0123456789abcdef0123456789abcdef}
        annotations: {scheduling.k8s.io/group-name: spark-0123456789abcdef0123456789abcdef-podgroup}

connect:
  apiVersion: sparkoperator.k8s.io/v1alpha1
  kind: SparkConnect
  metadata: {name: pi, uid: connect-1}
  spec: {sparkConf: {spark.kubernetes.scheduler.name: volcano}}
server:
  like:
    plain:
      metadata:
        name: pi-server
        uid: server-1
        labels: {spark-role: connect-server, spark-app-selector: null, sparkoperator.k8s.io/connect-name: pi}
        annotations: {scheduling.k8s.io/group-name: spark-pi-connect}
      spec: {nodeName: node}
connect_executor:
  like:
    plain:
      metadata:
        name: pi-exec-1
        labels: {spark-role: executor, sparkoperator.k8s.io/connect-name: pi}
        ownerReferences: [{kind: Pod, name: pi-server, uid: server-1}]

# The application's group, as it should be.
group:
  apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    name: spark-pi-pg
    uid: group-1
    resourceVersion: "7"
    creationTimestamp: "2026-01-01T11:59:00Z"
    labels: {app.kubernetes.io/managed-by: spark-gang}
    annotations: {spark-gang/reserved-mode: full, spark-gang/reserved-executors: "4"}
    ownerReferences:
      - {apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, name: pi, uid: app-1, controller: true}
  spec: {queue: q, minMember: 1, minResources: {cpu: 5, memory: 5Gi}}
  status: {phase: Inqueue}
sparks_group:
  like:
    group:
      metadata:
        name: spark-0123456789abcdef0123456789abcdef-podgroup
        labels: null
        annotations: null
        ownerReferences: null

queue:
  apiVersion: scheduling.volcano.sh/v1beta1
  kind: Queue
  metadata: {name: q}
  status: {state: Open}
node:
  apiVersion: v1
  kind: Node
  metadata: {name: node}
  status: {allocatable: {cpu: 10, memory: 100Gi}}
quota:
  apiVersion: v1
  kind: ResourceQuota
  metadata: {name: team}

# Volcano has looked at the group, and has not enqueued it.
refused_group:
  like: {group: {status: {phase: Pending, conditions: [{type: Unschedulable, status: "True"}]}}}
held_group:
  like:
    group:
      metadata: {labels: {spark-gang/holding: line}, annotations: {spark-gang/reserved-executors: null}}
      spec: {minMember: 1000000, minResources: null}
other_job:
  like:
    group:
      metadata: {namespace: elsewhere, name: other-podgroup, creationTimestamp: "2026-01-01T11:00:00Z"}
      status: {phase: Running}
service:
  like:
    other_job:
      metadata:
        name: podgroup-00000000-0000-0000-0000-000000000000
        labels: null
        annotations: null
        ownerReferences: [{kind: ReplicaSet, name: web, controller: true}]

# Under `auto`: the job is 5 cpu, and its minimum is 2. Queues q and owed share the 8 of their parent.
auto_group:
  like: {group: {metadata: {annotations: {spark-gang/reserved-mode: auto}}}}
running_auto_group:
  like: {auto_group: {status: {phase: Running, running: 5}}}
refused_auto_group:
  like: {auto_group: {status: {phase: Pending, conditions: [{type: Unschedulable, status: "True"}]}}}
held_auto_group:
  like: {held_group: {metadata: {annotations: {spark-gang/reserved-mode: auto}}}}
# `driver` has waited for 30 s, which is --max-wait.
young_driver:
  like: {driver: {metadata: {creationTimestamp: "2026-01-01T11:59:50Z"}}}
started_driver:
  like: {bound_driver: {status: {phase: Running}}}
small_queue:
  like: {queue: {spec: {capability: {cpu: 8}}}}
urgent:
  apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata: {name: urgent}
  value: 100000
parent_queue:
  like: {queue: {metadata: {name: parent}, spec: {capability: {cpu: 8}}}}
child_queue:
  like: {queue: {spec: {parent: parent, deserved: {cpu: 3}}}}
owed_queue:
  like: {queue: {metadata: {name: owed}, spec: {parent: parent, deserved: {cpu: 5}}}}
claim:
  like:
    other_job:
      spec: {queue: owed}
      status: {phase: Pending, conditions: [{type: Unschedulable, status: "True"}]}

coscheduled_app:
  like: {running_app: {spec: {batchScheduler: coscheduling, batchSchedulerOptions: null}}}
coscheduled_driver:
  like:
    driver:
      metadata: {labels: {scheduling.x-k8s.io/pod-group: pi-pg}, annotations: null}
      spec: {schedulerName: coscheduling}
coscheduling_group:
  like: {group: {apiVersion: scheduling.x-k8s.io/v1alpha1, metadata: {name: pi-pg}, spec: {queue: null}, status: {phase: Scheduling}}}
refused_driver:
  like: {coscheduled_driver: {status: {conditions: [{reason: Unschedulable}]}}}
asked_group:
  like: {coscheduling_group: {metadata: {annotations: {spark-gang/asked-again: "true"}}}}
rival_driver:
  like:
    coscheduled_driver:
      metadata:
        name: rival
        uid: rival-1
        labels: {sparkoperator.k8s.io/app-name: null, spark-app-selector: rival, scheduling.x-k8s.io/pod-group: rival-podgroup}
      spec: {nodeName: node}
rival_group:
  like:
    coscheduling_group:
      metadata: {name: rival-podgroup, uid: group-2, labels: null, annotations: null, ownerReferences: null}
      status: {phase: Running}

yunikorn_app:
  like: {app: {spec: {batchScheduler: yunikorn}}}
yunikorn_driver:
  like:
    bound_driver:
      metadata:
        annotations:
          scheduling.k8s.io/group-name: null
          yunikorn.apache.org/task-groups: '[{"name":"spark-executor","minMember":4,"minResource":{"cpu":"1","memory":"1Gi"}}]'
      spec: {schedulerName: yunikorn}
yunikorn_executor:
  like:
    executor:
      metadata: {annotations: {scheduling.k8s.io/group-name: null}}
      spec: {schedulerName: yunikorn}
