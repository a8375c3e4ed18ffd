# Objects as release 0.2.0 stored them.
case: a running job is left alone
stored: [running_driver: {}, ready: {}, old_placed: {each: [1, 2, 3, 4]}, old_surplus: {}, old_own: {}]
expect: {status: {reserves: {cpu: "6"}}}
---
case: its executors still take their places, and one in a Workload of its own takes none
stored: [running_driver: {}, ready: {}, old_placed: {each: [1, 2, 3]}, old_surplus: {}, old_own: {}, gated: {each: [6, 7]}]
expect: {writes: [let_go pi-exec-6, create pi-exec-7]}
---
case: a one-pod Workload goes with its executor
stored: [running_driver: {}, ready: {}, old_placed: {each: [1, 2, 3, 4]}, old_own: {}]
expect: {writes: [delete pi-exec-5]}
---
case: and so does one whose executor had moved to the job's
stored: [running_driver: {}, ready: {}, old_placed: {each: [1, 5]}, old_own: {}]
expect: {writes: [delete pi-exec-5]}
---
case: one that waits is replaced by a batch
stored: [running_driver: {}, ready: {}, old_placed: {each: [1, 2, 3, 4]}, gated: {each: [5]}, old_own: {status: null}]
expect: {writes: [create pi-exec-5, delete pi-exec-5]}
---
case: its preemption takes only its executor
stored:
  - running_driver: {}
  - ready: {}
  - old_placed: {each: [1, 2, 3, 4]}
  - old_surplus: {}
  - old_own: {status: {conditions: {Evicted: {status: "True", reason: Preempted, lastTransitionTime: "2026-01-01T11:59:50Z"}}}}
expect: {writes: [evict pi-exec-5]}
then: [{after: {Pod pi-exec-5: null}, writes: [delete pi-exec-5], Evicted: ... 1 executor}]
---
case: places that were being given back stay given back
stored: [running_driver: {metadata: {annotations: {spark-gang/places: "1"}}}, ready: {}, old_placed: {each: [1]}, gated: {each: [2]}]
expect: {writes: [create pi-exec-2, update pi-driver: {status: {reclaimablePods: [{name: executor, count: 3}]}}]}
---
case: a Workload that was closing is deleted
stored: [client_workload: {metadata: {annotations: {spark-gang/closing: "true"}}}]
expect: {writes: [delete spark-executors]}
---
case: and lets no executor go meanwhile
stored: [client_workload: {metadata: {annotations: {spark-gang/closing: "true"}}}, client_gated: {each: [1]}]
expect: {writes: [create pi-exec-1, note pi-exec-1, update spark-executors]}
then: [writes: [create pi-exec-1, delete pi-exec-1]] # The note has taken it out of its first batch.
