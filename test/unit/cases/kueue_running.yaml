case: an admitted driver is let go with its flavor and Kueue's labels, and its executors need no read
stored:
  - flavor: {spec: {nodeLabels: {pool: a}, tolerations: [{key: spot, operator: Exists}]}}
  - gated_driver: {spec: {tolerations: [{key: mine, operator: Exists}]}}
  - gated: {each: [1, 2]}
  - admitted: {}
expect:
  writes:
    - let_go pi-driver:
        metadata:
          resourceVersion: "50"
          labels: {kueue.x-k8s.io/podset: driver, kueue.x-k8s.io/local-queue-name: team, kueue.x-k8s.io/cluster-queue-name: pool}
          annotations: {kueue.x-k8s.io/workload: pi-driver-971bb9ff, spark-gang/admitted-executors: "4"}
        spec:
          schedulingGates: []
          nodeSelector: {pool: a}
          tolerations: [{key: mine, operator: Exists}, {key: spot, operator: Exists}]
then: [{writes: [let_go pi-exec-1, let_go pi-exec-2], reads: false}]
---
case: a job that is admitted in part is told so
stored: [gated_driver: {}, admitted: {status: {admission: {podSetAssignments: {executor: {count: 2}}}}}]
expect:
  writes: [let_go pi-driver: {metadata: {annotations: {spark-gang/admitted-executors: "2"}}}]
  ReservationReduced: ... with 2 of 4 executors
---
case: pods get what an admission check adds
stored:
  - gated_driver: {}
  - admitted: {status: {admissionChecks: [{name: check, state: Ready, podSetUpdates: [{name: driver, annotations: {ticket: "7"}}]}]}}
expect: {writes: [let_go pi-driver: {metadata: {annotations: {ticket: "7"}}}]}
---
case: a running driver alone does not make its job ready
stored: [running_driver: {}, admitted: {}, placed: {each: [1], status: {phase: Pending}}]
expect: {}
then:
  - after: {Pod pi-exec-1: {status: {phase: Running}}}
    writes: [ready pi-driver: {status: {conditions: {PodsReady: {status: "True"}, Admitted: {status: "True"}}}}]
    reads: false
---
case: a driver has a minute to ask for executors
stored: [running_driver: {}, admitted: {}]
expect: {again: "2026-01-01T12:00:50Z"}
then:
  - after: {Pod pi-driver: {metadata: {creationTimestamp: "2026-01-01T11:59:00Z"}}}
    writes: [ready pi-driver]
---
case: one that starts with none is ready at once
stored:
  - kueue_app: {spec: {executor: {instances: null}, dynamicAllocation: {enabled: true}}}
  - running_driver: {}
  - admitted: {}
expect: {writes: [ready pi-driver]}
---
case: a batch is ready before its executors run, so one that fits no node blocks no admission
stored:
  - running_driver: {}
  - ready: {}
  - placed: {each: [1, 2, 3, 4]}
  - gated: {each: [5, 6, 7]}
  - batch: {status: {conditions: {PodsReady: {status: "False"}}}}
expect: {writes: [let_go pi-exec-5, let_go pi-exec-6, let_go pi-exec-7, ready pi-exec-5], reads: false}
---
case: executors beyond the reservation share one Workload below every driver, at no read
stored: [running_driver: {}, ready: {}, placed: {each: [1, 2, 3, 4]}, gated: {each: [5, 6, 7]}]
expect:
  reads: false
  writes:
    - create pi-exec-5:
        metadata: {annotations: {spark-gang/members: "105,106,107", spark-gang/spec: untouched}}
        spec: {priority: -1000000001, podSets: {executor: {count: 3, minCount: 1}}}
---
case: one batch of each kind waits at a time
stored:
  - running_driver: {}
  - ready: {}
  - placed: {each: [1, 2, 3, 4]}
  - gated: {each: [5, 6, 7, 8]}
  - large: {each: [9]}
  - waiting_batch: {}
expect: {writes: [create pi-exec-9: {spec: {podSets: {executor: {count: 1, minCount: untouched}}}}]}
---
case: those that a batch was admitted without ask again
stored:
  - running_driver: {}
  - ready: {}
  - placed: {each: [1, 2, 3, 4]}
  - gated: {each: [5, 6, 7]}
  - batch: {status: {admission: {podSetAssignments: {executor: {count: 1}}}}}
expect:
  writes:
    - let_go pi-exec-5: {metadata: {annotations: {kueue.x-k8s.io/workload: pi-exec-5-00000000}}}
    - create pi-exec-6: {metadata: {annotations: {spark-gang/members: "106,107"}}}
---
case: a batch shrinks as its executors end, and goes with the last
stored: [running_driver: {}, ready: {}, placed: {each: [1, 2, 3, 4]}, surplus: {each: [5, 6]}, batch: {}]
expect: {writes: [update pi-exec-5: {status: {reclaimablePods: [{name: executor, count: 1}]}}], reads: false}
then:
  - after: {Pod pi-exec-5: null, Pod pi-exec-6: {status: {phase: Failed}}}
    writes: [delete pi-exec-5]
---
case: initial executors that the job lacks go ahead of waiting jobs, but only until they are admitted
stored:
  - running_driver: {}
  - ready: {status: {admission: {podSetAssignments: {executor: {count: 2}}}}}
  - placed: {each: [1, 2]}
  - gated: {each: [3, 4, 5]}
expect: {writes: [create pi-exec-3: {spec: {priority: 1, podSets: {executor: {count: 2}}}}]}
then:
  - after:
      Workload pi-exec-3:
        status:
          conditions: [{type: QuotaReserved, status: "True"}, {type: Admitted, status: "True"}]
          admission: {podSetAssignments: [{name: executor, count: 2}]}
    writes: [let_go pi-exec-3, let_go pi-exec-4, {create pi-exec-5: {spec: {priority: -1000000001}}}, ready pi-exec-3]
  - writes: [update pi-exec-3: {spec: {priority: 0}}]
---
case: where priority preempts, they take no executor of a job that is their equal
stored:
  - cluster_queue: {spec: {preemption: {withinClusterQueue: LowerPriority}}}
  - running_driver: {}
  - ready: {status: {admission: {podSetAssignments: {executor: {count: 2}}}}}
  - placed: {each: [1, 2]}
  - gated: {each: [3, 4]}
expect: {writes: [create pi-exec-3: {spec: {priority: 0}}]}
---
case: surplus executors queue anew once their job lacks some
stored:
  - running_driver: {}
  - ready: {status: {admission: {podSetAssignments: {executor: {count: 1}}}}}
  - placed: {each: [1]}
  - gated: {each: [5]}
  - waiting_batch: {}
expect: {writes: [delete pi-exec-5]}
then: [writes: [create pi-exec-5: {spec: {priority: 1}}]]
---
case: storage that a LimitRange gives every pod voids no place where Kueue has counted it
stored:
  - cluster_queue: {spec: {resourceGroups: [{coveredResources: [cpu, memory, ephemeral-storage]}]}}
  - running_driver: {}
  - ready: {status: {admission: {podSetAssignments: {executor: {resourceUsage: {cpu: 4, memory: 4Gi, ephemeral-storage: 4Gi}}}}}}
  - gated: {each: [1, 2], spec: {containers: {spark-kubernetes-executor: {resources: {requests: {ephemeral-storage: 1Gi}}}}}}
expect: {writes: [let_go pi-exec-1, let_go pi-exec-2]}
---
case: nor where Kueue ignores it
stored:
  - running_driver: {}
  - ready: {}
  - gated: {each: [1], spec: {containers: {spark-kubernetes-executor: {resources: {requests: {ephemeral-storage: 1Gi}}}}}}
expect: {writes: [let_go pi-exec-1]}
---
case: larger executors take two places each
stored: [running_driver: {}, ready: {}, large: {each: [1, 2, 3]}]
expect: {writes: [let_go pi-exec-1, let_go pi-exec-2, create pi-exec-3]}
---
case: an executor of another profile does not wait behind its own job's empty places
stored:
  - running_driver: {}
  - ready: {}
  - placed: {each: [1]}
  - gated: {each: [2], spec: {containers: {spark-kubernetes-executor: {resources: {requests: {example.com/gpu: 1}}}}}}
expect:
  writes: [create pi-exec-2, note pi-driver: {metadata: {annotations: {spark-gang/admitted-executors: "1"}}}]
  ReservationReduced: ... gives back the quota for 3
then: [writes: [update pi-driver: {status: {reclaimablePods: [{name: executor, count: 3}]}}]]
---
case: a real executor gets a place in a tainted flavor only if it tolerates that
stored:
  - tainted_flavor: {}
  - running_driver: {metadata: {annotations: {spark-gang/admitted-executors: "1"}}}
  - ready: {status: {admission: {podSetAssignments: {executor: {count: 1}}}}}
  - gated: {each: [1]}
  - gated: {each: [2], spec: {tolerations: [{key: spot, operator: Exists}]}}
expect: {writes: [let_go pi-exec-2, create pi-exec-1]}
---
case: an executor with a claim that no place has is counted with it
stored:
  - running_driver: {}
  - ready: {}
  - placed: {each: [1, 2, 3, 4]}
  - gated:
      each: [5]
      spec: {resourceClaims: [{name: gpu, resourceClaimTemplateName: one-gpu}, {name: shared, resourceClaimName: disk}]}
expect:
  writes: [create pi-exec-5: {spec: {podSets: {executor: {template: {spec: {resourceClaims: {gpu: {}, shared: untouched}}}}}}}]
---
case: an executor that has grown in place is counted again
stored:
  - running_driver: {}
  - ready: {}
  - placed: {each: [1, 2, 3]}
  - placed:
      each: [4]
      metadata: {managedFields: [{subresource: resize}]}
      spec: {containers: {spark-kubernetes-executor: {resources: {requests: {cpu: 3}}}}}
expect:
  writes:
    - create pi-exec-4:
        spec: {podSets: {executor: {count: 1, template: {spec: {containers: {spark-kubernetes-executor: {resources: {requests: {cpu: "3"}}}}}}}}}
then:
  - after:
      Workload pi-exec-4:
        status:
          conditions: [{type: QuotaReserved, status: "True"}, {type: Admitted, status: "True"}]
          admission: {podSetAssignments: [{name: executor, count: 1}]}
    writes: [{move pi-exec-4: {metadata: {annotations: {kueue.x-k8s.io/workload: ... pi-exec-4-}}, spec: untouched}}, ready pi-exec-4]
---
case: so is one whose batch was deleted
stored: [running_driver: {}, ready: {}, placed: {each: [1, 2, 3, 4]}, surplus: {each: [5]}]
expect: {writes: [create pi-exec-5: {spec: {priority: 0}}]}
---
case: and a job whose Workload was
stored: [running_driver: {}, placed: {each: [1]}]
expect: {writes: [create pi-driver: {metadata: {name: pi-driver-971bb9ff}}]}
---
case: unused places go back after max-wait while another Workload waits
stored: [busy_queue: {}, running_driver: {}, ready: {}, placed: {each: [1, 2]}]
unchanged for: 30
expect:
  writes: [note pi-driver: {metadata: {annotations: {spark-gang/admitted-executors: "2"}}}]
  ReservationReduced: ... has not used all the executors that it reserves
then: [writes: [update pi-driver: {status: {reclaimablePods: [{name: executor, count: 2}]}}]]
---
case: and stay while none does
stored: [running_driver: {}, ready: {}, placed: {each: [1, 2]}]
unchanged for: 600
expect: {}
---
case: the end takes executors that never started, and frees the quota once none runs
stored: [running_driver: {status: {phase: Succeeded}}, ready: {}, placed: {each: [1]}, gated: {each: [2]}]
expect: {writes: [evict pi-exec-2]}
then:
  - {}
  - after: {Pod pi-exec-1: null}
    writes: [finish pi-driver: {status: {conditions: {Finished: {status: "True", reason: Succeeded}}}}]
  - after: {Pod pi-driver: null}
    writes: [delete pi-driver]
---
case: client mode closes its Workload before it deletes it
stored: [client_workload: {}]
expect: {writes: [update spark-executors: {metadata: {annotations: {spark-gang/admitted-executors: "0"}}}]}
then: [writes: [delete spark-executors]]
