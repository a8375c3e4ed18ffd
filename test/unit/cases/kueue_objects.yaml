# The objects for the cases in kueue*.yaml, beside those of objects.yaml. The cases are like the
# others, but run with --kueue and in mode auto, and reconcile run r1 unless they say otherwise:
#
#   stored:      added to those of `kueue` below, in place of any with the same name.
#                `each: [1, 2]` makes an object for each digit, which takes the place of every #.
#   kueue says:  first the job's Workload is created, and Kueue refuses it in these words
#   admit:       a pod, or
#   command:     explain or hand-back
#   expect:      writes, denial and each notice by its reason: what is not listed must not happen.
#                Optionally pod, workload (the spec that explain shows), again, status (what `jobs`
#                shows) and reads (whether the writes need more than the cache).
#   then:        a list of the same, for the passes that follow. Each may begin with
#                `after: {KIND NAME: changes}`, where null deletes the object.
#
# Writes are listed in order, as "ACTION NAME" or {ACTION NAME: body}. A Workload goes by its name
# without the hash. After the last pass nothing may be left to write.
#
# Where an object has a list, a mapping stands for the items with those names or types.

kueue:
  stored: [local_queue: {}, cluster_queue: {}, flavor: {}, kueue_app: {}]

local_queue:
  apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata: {name: team}
  spec: {clusterQueue: pool}
cluster_queue:
  apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  metadata: {name: pool}
  spec:
    namespaceSelector: {}
    resourceGroups:
      - coveredResources: [cpu, memory]
        flavors: [{name: plain, resources: [{name: cpu, nominalQuota: 10}, {name: memory, nominalQuota: 100Gi}]}]
busy_queue:
  like:
    cluster_queue:
      status: {pendingWorkloads: 1, flavorsReservation: [{name: plain, resources: [{name: cpu, total: 8}]}]}
flavor:
  apiVersion: kueue.x-k8s.io/v1beta2
  kind: ResourceFlavor
  metadata: {name: plain}
topology_flavor:
  like: {flavor: {spec: {topologyName: racks}}}
tainted_flavor:
  like: {flavor: {spec: {nodeTaints: [{key: spot, effect: NoSchedule}]}}}
admission_check:
  apiVersion: kueue.x-k8s.io/v1beta2
  kind: AdmissionCheck
  metadata: {name: check}
  spec: {controllerName: kueue.x-k8s.io/provisioning-request}
checked_queue:
  like: {cluster_queue: {spec: {admissionChecksStrategy: {admissionChecks: [{name: check}]}}}}
workload_class:
  apiVersion: kueue.x-k8s.io/v1beta2
  kind: WorkloadPriorityClass
  metadata: {name: gold}
  value: 500
namespace:
  apiVersion: v1
  kind: Namespace
  metadata: {name: default, labels: {team: data}}

# A driver and four executors of 1 cpu and 1Gi each. Its minimum is one executor.
kueue_app:
  like:
    running_app:
      metadata: {labels: {kueue.x-k8s.io/queue-name: team}}
      spec: {batchScheduler: null, batchSchedulerOptions: null}

# The driver as Kueue's webhook leaves it, behind our gate, and running.
marked_driver:
  apiVersion: v1
  kind: Pod
  metadata:
    namespace: default
    name: pi-driver
    labels:
      spark-role: driver
      spark-app-selector: r1
      sparkoperator.k8s.io/app-name: pi
      sparkoperator.k8s.io/submission-id: s1
      kueue.x-k8s.io/queue-name: team
      kueue.x-k8s.io/managed: "true"
    finalizers: [kueue.x-k8s.io/managed]
  spec:
    schedulerName: default-scheduler
    schedulingGates: [{name: kueue.x-k8s.io/admission}, {name: kueue.x-k8s.io/topology}]
    containers: [{name: spark-kubernetes-driver, image: "spark:4", resources: {requests: {cpu: 1, memory: 1Gi}}}]
gated_driver:
  like:
    marked_driver:
      metadata:
        uid: driver-1
        resourceVersion: "50"
        creationTimestamp: "2026-01-01T11:59:50Z"
        labels: {spark-gang/gated-job: r1, kueue.x-k8s.io/managed: null}
        finalizers: null
      spec: {schedulingGates: [{name: spark-gang/kueue}]}
      status: {phase: Pending}
overdue_driver:
  like: {gated_driver: {metadata: {creationTimestamp: "2026-01-01T11:59:30Z"}}}
hinted_driver:
  like:
    gated_driver:
      metadata:
        labels: {sparkoperator.k8s.io/app-name: null}
        annotations: {spark-gang/executors: "4", spark-gang/executor-cpu: "1", spark-gang/executor-memory: 1Gi}
running_driver:
  like:
    gated_driver:
      metadata: {annotations: {kueue.x-k8s.io/workload: pi-driver-971bb9ff, spark-gang/admitted-executors: "4"}}
      spec: {schedulingGates: null, nodeName: node}
      status: {phase: Running}

# Executors that wait, and that run in the job's Workload or in the batch.
gated:
  like:
    gated_driver:
      metadata:
        name: "pi-exec-#"
        uid: "executor-#"
        resourceVersion: "10#"
        labels: {spark-role: executor, kueue.x-k8s.io/queue-name: null}
        annotations: {spark-gang/gated-driver: driver-1}
        ownerReferences: [{kind: Pod, name: pi-driver, uid: driver-1}]
      spec:
        containers: [{name: spark-kubernetes-executor, image: "spark:4", resources: {requests: {cpu: 1, memory: 1Gi}}}]
large:
  like: {gated: {spec: {containers: {spark-kubernetes-executor: {resources: {requests: {cpu: 2}}}}}}}
placed:
  like:
    gated:
      metadata: {annotations: {kueue.x-k8s.io/workload: pi-driver-971bb9ff}}
      spec: {schedulingGates: null, nodeName: node}
      status: {phase: Running}
surplus:
  like: {placed: {metadata: {resourceVersion: "20#", annotations: {kueue.x-k8s.io/workload: pi-exec-5-00000000}}}}
pinned:
  like:
    placed:
      metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: "true"}}
      spec: {nodeSelector: {rack: a, host: "node-#"}}

# The job's Workload: admitted whole, with its pods ready, and evicted ten seconds ago.
admitted:
  apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    name: pi-driver-971bb9ff
    uid: workload-1
    resourceVersion: "60"
    labels: {spark-gang/gated-job: r1}
    annotations: {spark-gang/gated-driver: driver-1, spark-gang/spec: "0"}
  spec:
    queueName: team
    priority: 0
    podSets:
      - {name: driver, count: 1, template: {spec: {containers: [{name: spark, resources: {requests: {cpu: 1, memory: 1Gi}}}]}}}
      - {name: executor, count: 4, template: {spec: {containers: [{name: spark, resources: {requests: {cpu: 1, memory: 1Gi}}}]}}}
  status:
    conditions: [{type: QuotaReserved, status: "True"}, {type: Admitted, status: "True"}]
    admission:
      clusterQueue: pool
      podSetAssignments:
        - {name: driver, count: 1, flavors: {cpu: plain, memory: plain}}
        - {name: executor, count: 4, flavors: {cpu: plain, memory: plain}}
ready:
  like: {admitted: {status: {conditions: {PodsReady: {status: "True"}}}}}
evicted:
  like:
    ready:
      status:
        conditions:
          Evicted: {status: "True", reason: ClusterQueueStopped, message: The ClusterQueue is stopped, lastTransitionTime: "2026-01-01T11:59:50Z"}
preempted:
  like:
    evicted:
      status:
        conditions:
          Evicted:
            reason: Preempted
            message: "Preempted to accommodate a workload (UID: rival-1, JobUID: job-1) due to reclamation within the cohort; preemptor path: /all/other; preemptee path: /all/pool"
          Preempted: {status: "True", reason: InCohortReclamation}
on_nodes:
  like:
    ready:
      status:
        admission:
          podSetAssignments:
            executor:
              topologyAssignment:
                levels: [rack, host]
                slices:
                  - domainCount: 4
                    podCounts: {universal: 1}
                    valuesPerLevel: [{universal: a}, {individual: {prefix: node-, roots: ["1", "2", "3", "4"]}}]
refusal:
  status: {conditions: [{type: QuotaReserved, status: "False", reason: Pending}]}

# Another Spark job that holds quota, and someone else's Workload that preempts for 1 cpu.
neighbour:
  like: {ready: {metadata: {name: other-00000000, uid: other-1, labels: {spark-gang/gated-job: r2}}}}
rival:
  apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata: {name: rival-00000000, uid: rival-1}
  status:
    conditions:
      - type: QuotaReserved
        status: "False"
        message: "couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor plain, 1 more needed. Pending the preemption of 1 workload(s)"

# A batch for executors 5 to 7.
waiting_batch:
  apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    name: pi-exec-5-00000000
    uid: batch-1
    resourceVersion: "110"
    labels: {spark-gang/gated-job: r1}
    annotations: {spark-gang/members: "105,106,107"}
  spec:
    queueName: team
    priority: -1000000001
    podSets:
      - name: executor
        count: 3
        minCount: 1
        template:
          metadata: {annotations: {spark-gang/gated-driver: driver-1}}
          spec: {containers: [{name: spark, resources: {requests: {cpu: 1, memory: 1Gi}}}]}
batch:
  like:
    waiting_batch:
      status:
        conditions: [{type: QuotaReserved, status: "True"}, {type: Admitted, status: "True"}, {type: PodsReady, status: "True"}]
        admission: {clusterQueue: pool, podSetAssignments: [{name: executor, count: 3, flavors: {cpu: plain}}]}
preempted_batch:
  like:
    batch:
      status:
        conditions:
          Evicted:
            status: "True"
            reason: Preempted
            message: "Preempted to accommodate a workload (UID: rival-1, JobUID: job-1) due to prioritization in the ClusterQueue"
            lastTransitionTime: "2026-01-01T11:59:50Z"

# Client mode, with the driver outside.
client_gated:
  like:
    gated:
      metadata:
        labels: {sparkoperator.k8s.io/app-name: null, kueue.x-k8s.io/queue-name: team}
        annotations: {spark-gang/gated-driver: null, spark-gang/executors: "2"}
        ownerReferences: null
client_placed:
  like:
    client_gated:
      metadata: {annotations: {kueue.x-k8s.io/workload: spark-executors-618a3c84}}
      spec: {schedulingGates: null, nodeName: node}
      status: {phase: Running}
client_workload:
  like:
    batch:
      metadata: {name: spark-executors-618a3c84, annotations: {spark-gang/members: null, spark-gang/spec: "0"}}
      spec: {priority: 0, podSets: {executor: {count: 2, minCount: null, template: {metadata: null}}}}
      status: {admission: {podSetAssignments: {executor: {count: 2}}}}

# As release 0.2.0 stored them: executors in the job's Workload, and one in a Workload of its own.
old_placed:
  like: {placed: {metadata: {annotations: {kueue.x-k8s.io/workload: null, spark-gang/counted-in: job}}}}
old_surplus:
  like: {old_placed: {each: [5], metadata: {annotations: {spark-gang/counted-in: own}}}}
old_own:
  like:
    batch:
      metadata:
        name: pi-exec-5-9b9f7406
        annotations: {spark-gang/members: null, spark-gang/gated-driver: driver-1}
        ownerReferences: [{kind: Pod, name: pi-exec-5, uid: executor-5}]
      spec: {podSets: {executor: {count: 1, minCount: null, template: {metadata: null}}}}
      status: {admission: {podSetAssignments: {executor: {count: 1}}}}
