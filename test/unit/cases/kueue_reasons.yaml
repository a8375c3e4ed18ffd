# What `jobs`, `doctor`, the Waiting Event and the gauges say. The messages are Kueue 0.19's.
case: used quota is worth waiting for
mode: full
stored: [gated_driver: {}]
kueue says: "couldn't assign flavors to pod set executor: insufficient unused quota for cpu in flavor plain, 3 more needed"
expect: {status: {state: Waiting, cause: queue-full, fix: ... wait for other jobs}}
---
case: so it is if another flavor would never do
mode: full
stored: [gated_driver: {}]
kueue says: "couldn't assign flavors to pod set executor: insufficient unused quota for cpu in flavor plain, 3 more needed, untolerated taint {spot  NoSchedule <nil>} in flavor spot"
expect: {status: {state: Waiting, cause: queue-full, fix: ... wait for other jobs}}
---
case: a namespace that is not selected is stuck
mode: full
stored: [gated_driver: {}]
kueue says: "workload namespace doesn't match ClusterQueue selector"
expect: {status: {state: Stuck, cause: refused, fix: ... namespaceSelector}}
---
case: so is a resource that is not covered
mode: full
stored: [gated_driver: {}]
kueue says: "couldn't assign flavors to pod set executor: resource example.com/gpu unavailable in ClusterQueue"
expect: {status: {state: Stuck, cause: refused, fix: ... add that resource}}
---
case: and executors that select other nodes
mode: full
stored: [gated_driver: {}]
kueue says: "couldn't assign flavors to pod set executor: flavor plain doesn't match node affinity"
expect: {status: {state: Stuck, cause: refused, fix: ... change its selector}}
---
case: and a taint that is not tolerated
mode: full
stored: [gated_driver: {}]
kueue says: "couldn't assign flavors to pod set driver: untolerated taint {spot  NoSchedule <nil>} in flavor plain"
expect: {status: {state: Stuck, cause: refused, fix: ... add that toleration}}
---
case: and a topology that no flavor has
mode: full
stored: [gated_driver: {}]
kueue says: "couldn't assign flavors to pod set executor: Flavor \"plain\" does not support TopologyAwareScheduling"
expect: {status: {state: Stuck, cause: refused, fix: ... topologyName}}
---
case: and a level that the topology lacks
mode: full
stored: [gated_driver: {}]
kueue says: "couldn't assign flavors to pod set executor: Flavor \"plain\" does not contain the requested level"
expect: {status: {state: Stuck, cause: refused, fix: ... name a level}}
---
case: and pods that break a LimitRange
mode: full
stored: [gated_driver: {}]
kueue says: "resources didn't satisfy LimitRange constraints: spec.podSets[1].template.spec.containers[0]: Invalid value"
expect: {status: {state: Stuck, cause: refused, fix: ... LimitRange}}
---
case: and a job that does not fit with one executor
mode: full
stored: [gated_driver: {}]
kueue says: "couldn't assign flavors to pod set executor: insufficient quota for cpu in flavor plain, previously considered podsets requests (1) + current podset request (4) > maximum capacity (1500m)"
expect: {status: {state: Stuck, cause: too-large, fix: ... make its pods smaller}}
---
case: full nodes are not a full queue
mode: full
stored: [gated_driver: {}]
kueue says: "couldn't assign flavors to pod set executor: topology \"racks\" allows to fit only 2 out of 4 pod(s)"
expect: {status: {state: Waiting, cause: unschedulable, fix: ... make room}}
---
case: nor is blocked admission
mode: full
stored: [gated_driver: {}]
kueue says: "waiting for all admitted workloads to be in PodsReady condition"
expect: {status: {state: Waiting, cause: admission-blocked, fix: ... admitted last}}
---
case: other words are passed on
mode: full
stored: [gated_driver: {}]
kueue says: "Workload requires preemption, but it's gated"
expect: {status: {state: Waiting, cause: not-admitted, fix: ... say more}}
---
case: a deactivated Workload is stuck, and the cure names it
stored: [gated_driver: {}]
expect: {writes: [create pi-driver]}
then:
  - after: {Workload pi-driver: {spec: {active: false}}}
    status: {state: Stuck, cause: deactivated, fix: ... kubectl patch workloads.kueue.x-k8s.io -n default pi-driver-971bb9ff}
---
case: a job waits in a LocalQueue that is on hold
stored: [local_queue: {spec: {stopPolicy: Hold}}, gated_driver: {}]
expect: {writes: [create pi-driver]}
then: [status: {state: Waiting, cause: on-hold, reason: ... LocalQueue "team" is on hold}]
---
case: and in a ClusterQueue that is
stored:
  - cluster_queue: {spec: {stopPolicy: Hold}, status: {conditions: [{type: Active, status: "False", message: is stopped}]}}
  - gated_driver: {}
expect: {writes: [create pi-driver]}
then: [status: {state: Waiting, cause: on-hold, reason: ... ClusterQueue "pool" is on hold}]
---
case: a missing ClusterQueue is stuck
stored: [local_queue: {spec: {clusterQueue: gone}}, gated_driver: {}]
expect: {writes: [create pi-driver]}
then: [status: {state: Stuck, cause: refused, reason: '... "gone" admits nothing: it does not exist'}]
---
case: an admission check is named
stored:
  - gated_driver: {}
  - admitted: {status: {conditions: {Admitted: {status: "False"}}, admissionChecks: [{name: nodes, state: Pending, message: on order}]}}
expect: {status: {state: Waiting, cause: admission-check, reason: '... "nodes": on order'}}
---
case: executors that wait behind another job in a strict line say so
stored:
  - cluster_queue: {spec: {queueingStrategy: StrictFIFO}}
  - running_driver: {}
  - ready: {}
  - placed: {each: [1, 2, 3, 4]}
  - gated: {each: [5, 6, 7]}
  - waiting_batch: {}
expect: {status: {cause: strict-order, fix: ... BestEffortFIFO}}
---
case: a job reserves its batches too
stored: [running_driver: {}, ready: {}, placed: {each: [1, 2, 3, 4]}, surplus: {each: [5, 6, 7]}, batch: {}]
expect: {status: {reserves: {cpu: "8"}}}
---
case: a Workload that waits out its own PodsReady timeout is not blocked by another
mode: full
stored: [gated_driver: {}]
kueue says: Exceeded the PodsReady timeout default/pi-driver-971bb9ff
expect: {status: {state: Waiting, cause: not-admitted, reason: ... Exceeded the PodsReady timeout}}
---
case: in a strict line, a job that can never be admitted goes last
stored: [cluster_queue: {spec: {queueingStrategy: StrictFIFO}}, gated_driver: {}]
mode: full
kueue says: "couldn't assign flavors to pod set executor: resource memory unavailable in ClusterQueue"
expect: {writes: [update pi-driver: {spec: {priority: -2147483648}}], status: {state: Stuck}}
---
case: and gets its priority back before it starts
stored: [gated_driver: {}, admitted: {spec: {priority: -2147483648}}]
expect: {writes: [update pi-driver: {spec: {priority: 0}}]}
then: [writes: [let_go pi-driver]]
---
case: a batch that can never be admitted goes last too
stored:
  - cluster_queue: {spec: {queueingStrategy: StrictFIFO}}
  - running_driver: {metadata: {annotations: {spark-gang/admitted-executors: "0"}}}
  - ready: {status: {reclaimablePods: [{name: executor, count: 4}]}}
  - gated: {each: [5, 6, 7]}
  - waiting_batch:
      spec: {priority: 1}
      status:
        conditions:
          - {type: QuotaReserved, status: "False", message: "couldn't assign flavors to pod set executor: untolerated taint"}
expect: {writes: [update pi-exec-5: {spec: {priority: -2147483648}}]}
