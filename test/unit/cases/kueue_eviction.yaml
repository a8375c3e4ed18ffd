case: a job gives its cohort the one cpu that is needed, with its newest executor
stored: [running_driver: {}, placed: {each: [1, 2, 3, 4]}, preempted: {}, rival: {}]
expect: {writes: [note pi-driver: {metadata: {annotations: {spark-gang/admitted-executors: "3"}}}]}
then:
  - writes: [evict pi-exec-4]
  - {} # The quota is held while the pod terminates.
  - after: {Pod pi-exec-4: null}
    writes:
      - update pi-driver:
          status:
            reclaimablePods: [{name: executor, count: 1}]
            conditions: {Evicted: {status: "False"}, Preempted: {status: "False"}, Admitted: {status: "True"}}
    Evicted: ... Kueue took back the quota for 1 executor of SparkApplication default/pi
---
case: a new preemption is left alone until Kueue has said what it needs
stored:
  - running_driver: {}
  - placed: {each: [1, 2, 3, 4]}
  - preempted: {status: {conditions: {Evicted: {lastTransitionTime: "2026-01-01T11:59:59Z"}}}}
expect: {again: "2026-01-01T12:00:01Z"}
---
case: it gives as many as the scarcest resource needs, in its own flavor
stored:
  - running_driver: {}
  - placed: {each: [1, 2, 3, 4]}
  - preempted: {}
  - rival:
      status:
        conditions:
          QuotaReserved:
            message: "couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor plain, 500m more needed, insufficient unused quota for cpu in flavor spot, 9 more needed, insufficient unused quota for memory in flavor plain, 1536Mi more needed. Pending the preemption of 1 workload(s)"
expect: {writes: [note pi-driver: {metadata: {annotations: {spark-gang/admitted-executors: "2"}}}]}
then: [writes: [evict pi-exec-3, evict pi-exec-4]]
---
case: two victims share the cost
stored:
  - running_driver: {}
  - placed: {each: [1, 2, 3, 4]}
  - preempted: {}
  - rival:
      status:
        conditions:
          QuotaReserved:
            message: "couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor plain, 4 more needed. Pending the preemption of 2 workload(s)"
expect: {writes: [note pi-driver: {metadata: {annotations: {spark-gang/admitted-executors: "2"}}}]}
then: [writes: [evict pi-exec-3, evict pi-exec-4]]
---
case: fair sharing gets half of what it asks, so that two jobs do not take turns
stored:
  - running_driver: {}
  - placed: {each: [1, 2, 3, 4]}
  - preempted:
      status:
        conditions:
          Evicted: {message: "Preempted to accommodate a workload (UID: rival-1, JobUID: job-1) due to Fair Sharing within the cohort"}
  - rival:
      status:
        conditions:
          QuotaReserved:
            message: "couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor plain, 4 more needed. Pending the preemption of 1 workload(s)"
expect: {writes: [note pi-driver: {metadata: {annotations: {spark-gang/admitted-executors: "2"}}}]}
then: [writes: [evict pi-exec-3, evict pi-exec-4]]
---
case: however much is needed, a job first keeps its driver and its minimum
stored:
  - kueue_app: {spec: {dynamicAllocation: {enabled: true, minExecutors: 2}}}
  - running_driver: {}
  - placed: {each: [1, 2, 3, 4]}
  - preempted: {}
  - rival:
      status:
        conditions:
          QuotaReserved:
            message: "couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor plain, 5 more needed. Pending the preemption of 1 workload(s)"
expect: {writes: [note pi-driver: {metadata: {annotations: {spark-gang/admitted-executors: "2"}}}]}
then: [writes: [evict pi-exec-3, evict pi-exec-4]]
---
case: only at its minimum does it lose its driver
stored:
  - running_driver: {metadata: {annotations: {spark-gang/admitted-executors: "1"}}}
  - placed: {each: [1]}
  - preempted: {status: {reclaimablePods: [{name: executor, count: 3}]}}
expect: {writes: [evict pi-driver, evict pi-exec-1], Evicted: ... Kueue evicted SparkApplication default/pi}
---
case: executors in a batch count towards that minimum, and get the job's priority for it
stored:
  - running_driver: {metadata: {annotations: {spark-gang/admitted-executors: "1"}}}
  - placed: {each: [1]}
  - surplus: {each: [5, 6, 7]}
  - batch: {}
  - preempted: {status: {reclaimablePods: [{name: executor, count: 3}]}}
expect:
  writes:
    - note pi-driver: {metadata: {annotations: {spark-gang/admitted-executors: "0"}}}
    - update pi-exec-5: {spec: {priority: 0}}
then: [writes: [evict pi-exec-1]]
---
case: a driver is spared while a batch has an executor to give
stored:
  - running_driver: {metadata: {annotations: {spark-gang/admitted-executors: "0"}}}
  - surplus: {each: [5, 6, 7]}
  - batch: {spec: {priority: 0}}
  - preempted: {status: {reclaimablePods: [{name: executor, count: 4}]}}
expect:
  writes:
    - update pi-exec-5: {status: {conditions: {Evicted: {status: "True", reason: Preempted, message: ... rival-1}}}}
    - update pi-driver: {status: {conditions: {Evicted: {status: "False"}, Admitted: {status: "True"}}}}
---
case: if the need is not known, empty places go first and no pod does
stored: [running_driver: {}, placed: {each: [1, 2]}, preempted: {}]
expect: {writes: [note pi-driver: {metadata: {annotations: {spark-gang/admitted-executors: "2"}}}]}
then:
  - writes: [update pi-driver: {status: {reclaimablePods: [{name: executor, count: 2}]}}]
    Evicted: ... 2 executors
---
case: and with none empty, a few executors at a time
stored: [running_driver: {}, placed: {each: [1, 2, 3, 4]}, preempted: {}]
expect: {writes: [note pi-driver: {metadata: {annotations: {spark-gang/admitted-executors: "3"}}}]}
then: [writes: [evict pi-exec-4]]
---
case: a gated executor is fenced before the place that it might be given goes back
stored: [running_driver: {}, placed: {each: [1, 2, 3]}, gated: {each: [4]}, preempted: {}, rival: {}]
expect: {writes: [note pi-driver]}
then:
  - {writes: [note pi-exec-4, update pi-driver], Evicted: ... 1 executor}
  - after: {Workload rival: null}
    writes: [create pi-exec-4]
---
case: admission checks that the eviction reset are ready again
stored:
  - running_driver: {metadata: {annotations: {spark-gang/admitted-executors: "3"}}}
  - placed: {each: [1, 2, 3]}
  - preempted: {status: {admissionChecks: [{name: check, state: Pending}]}}
expect: {writes: [update pi-driver: {status: {admissionChecks: {check: {state: Ready}}}}], Evicted: ... 1 executor}
---
case: a preempted batch gives what is needed, and its job nothing
stored: [running_driver: {}, ready: {}, placed: {each: [1, 2, 3, 4]}, surplus: {each: [5, 6, 7]}, preempted_batch: {}, rival: {}]
expect: {writes: [evict pi-exec-7]}
then:
  - after: {Pod pi-exec-7: null}
    writes: [update pi-exec-5: {status: {reclaimablePods: [{name: executor, count: 1}], conditions: {Evicted: {status: "False"}}}}]
    Evicted: ... 1 executor
---
case: a batch that has let none go is fenced and deleted
stored: [running_driver: {}, ready: {}, placed: {each: [1, 2, 3, 4]}, gated: {each: [5]}, preempted_batch: {}]
expect: {writes: [note pi-exec-5, delete pi-exec-5], Evicted: ... 3 executors}
then: [writes: [create pi-exec-5]]
---
case: a batch that fails an admission check queues again
stored:
  - running_driver: {}
  - ready: {}
  - placed: {each: [1, 2, 3, 4]}
  - gated: {each: [5, 6, 7]}
  - preempted_batch: {status: {conditions: {Admitted: {status: "False"}, Evicted: {reason: AdmissionCheck}}}}
expect: {writes: [requeue pi-exec-5: {status: {admission: null, conditions: {Requeued: {status: "False"}}}}]}
---
case: client mode gives executors back too
stored:
  - client_placed: {each: [1, 2]}
  - client_workload:
      status: {conditions: {Evicted: {status: "True", reason: Preempted, lastTransitionTime: "2026-01-01T11:59:50Z"}}}
expect: {writes: [update spark-executors: {metadata: {annotations: {spark-gang/admitted-executors: "1"}}}]}
then:
  - writes: [evict pi-exec-2]
  - after: {Pod pi-exec-2: null}
    writes: [update spark-executors: {status: {reclaimablePods: [{name: executor, count: 1}]}}]
    Evicted: ... 1 executor
---
case: any other eviction takes the whole job, and then its batches
stored: [running_driver: {}, placed: {each: [1]}, surplus: {each: [5, 6, 7]}, batch: {}, evicted: {}]
expect: {writes: [evict pi-driver, evict pi-exec-1], Evicted: ... The ClusterQueue is stopped}
then: [writes: [evict pi-exec-5, evict pi-exec-6, evict pi-exec-7]]
---
case: a job that has not started is fenced, and waits again
mode: full
unchanged for: 10
stored: [gated_driver: {}, preempted: {}]
expect:
  writes:
    - note pi-driver
    - requeue pi-driver: {status: {admission: null, conditions: {QuotaReserved: {status: "False"}, Requeued: {status: "True"}}}}
then: [writes: [update pi-driver: {spec: {podSets: {executor: {count: 4, minCount: untouched}}}}]]
---
case: a job whose executors never started is evicted for it
stored:
  - running_driver: {}
  - placed: {each: [1], status: {phase: Pending}}
  - evicted: {status: {conditions: {Evicted: {reason: PodsReadyTimeout}, PodsReady: {status: "False"}}}}
expect: {writes: [evict pi-driver, evict pi-exec-1], Evicted: ... Kueue evicted}
---
case: but not one that has asked for none
stored:
  - running_driver: {}
  - evicted: {status: {conditions: {Evicted: {reason: PodsReadyTimeout}, PodsReady: {status: "False"}}}}
expect:
  writes:
    - update pi-driver:
        status: {reclaimablePods: untouched, requeueState: null, conditions: {Evicted: {status: "False"}, PodsReady: {status: "True"}}}
---
case: a Workload that Kueue deactivated gets the only reason that Kueue clears on reactivation
stored:
  - running_driver: {}
  - ready: {}
  - placed: {each: [1, 2, 3, 4]}
  - gated: {each: [5, 6, 7]}
  - preempted_batch:
      spec: {active: false}
      status: {conditions: {Admitted: {status: "False"}, Evicted: {reason: DeactivatedDueToAdmissionCheck}}}
expect: {writes: [requeue pi-exec-5: {status: {conditions: {Requeued: {status: "False", reason: Deactivated}}}}]}
---
case: a time limit takes the batches of a client-mode job too, though no driver ends
stored:
  - client_placed: {each: [1, 2]}
  - client_placed: {each: [5], metadata: {resourceVersion: "205", annotations: {kueue.x-k8s.io/workload: pi-exec-5-00000000}}}
  - client_gated: {each: [8]}
  - batch:
      spec: {priority: 0, podSets: {executor: {template: {metadata: null}}}}
      status: {reclaimablePods: [{name: executor, count: 2}]}
  - waiting_batch:
      metadata: {name: pi-exec-8-00000000, uid: batch-2, annotations: {spark-gang/members: "108"}}
      spec: {podSets: {executor: {template: {metadata: null}}}}
  - client_workload:
      spec: {active: false}
      status: {conditions: {Evicted: {status: "True", reason: DeactivatedDueToMaximumExecutionTimeExceeded}}}
expect: {writes: [evict pi-exec-1, evict pi-exec-2, evict pi-exec-5, delete pi-exec-8], Evicted: ... Kueue evicted}
---
case: a fence differs from one at a higher limit, since a patch that changes nothing keeps the pod's version
stored:
  - running_driver: {metadata: {resourceVersion: "300", annotations: {spark-gang/admitted-executors: "2"}}}
  - placed: {each: [1, 2]}
  - gated: {each: [3], metadata: {annotations: {spark-gang/admission: 60/3}}}
  - preempted: {}
  - rival: {}
expect:
  writes: [note pi-exec-3: {metadata: {annotations: {spark-gang/admission: 60/2}}}, update pi-driver]
  Evicted: ... 2 executors
then: [writes: [create pi-exec-3]]
