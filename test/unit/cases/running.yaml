case: a group that is right is left alone
stored: [running_app: {}, bound_driver: {}, executor: {}, group: {}]
reconcile: {app: pi}
expect: {}
---
case: until a pod is bound the group follows the application, and is enqueued again if it grows
stored: [running_app: {spec: {executor: {instances: 6}}}, driver: {}, group: {}]
reconcile: {app: pi}
expect:
  update: {metadata: {resourceVersion: "7"}, spec: {minResources: {cpu: "7"}}, status: {phase: Pending}}
---
case: a group that shrinks keeps its place
stored: [running_app: {spec: {executor: {instances: 2}}}, driver: {}, group: {}]
reconcile: {app: pi}
expect: {update: {spec: {minResources: {cpu: "3"}}, status: untouched}}
---
case: a running job keeps its count when its application changes
stored: [running_app: {spec: {executor: {instances: 6}}}, bound_driver: {}, group: {}]
reconcile: {app: pi}
expect: {}
---
case: a running job keeps its count when the cluster shrinks
stored: [running_app: {}, bound_driver: {}, group: {}, node: {status: {allocatable: {cpu: 3}}}]
reconcile: {app: pi}
expect: {}
---
case: a running job keeps its reduced count when the cluster grows
stored:
  - running_app: {}
  - bound_driver: {}
  - node: {}
  - group:
      metadata: {annotations: {spark-gang/reserved-executors: "2"}}
      spec: {minResources: {cpu: 3, memory: 3Gi}}
reconcile: {app: pi}
expect: {}
---
case: a running job keeps the resources that were dictated when it started
stored:
  - running_app: {spec: {batchSchedulerOptions: {resources: {cpu: 9}}}}
  - bound_driver: {}
  - group: {metadata: {annotations: {spark-gang/reserved-executors: null}}, spec: {minResources: {cpu: 7}}}
reconcile: {app: pi}
expect: {}
---
case: a change of mode reaches a running job, without a return to Pending
stored:
  - running_app: {metadata: {annotations: {spark-gang/reservation: elastic}}}
  - bound_driver: {}
  - group: {}
reconcile: {app: pi}
expect:
  update:
    metadata: {annotations: {spark-gang/reserved-mode: elastic, spark-gang/reserved-executors: "1"}}
    spec: {minResources: {cpu: "2", memory: 2Gi}}
    status: untouched
---
case: a running job is not moved to another queue
stored: [running_app: {spec: {batchSchedulerOptions: {queue: other}}}, bound_driver: {}, group: {}]
reconcile: {app: pi}
expect: {QueueNotChanged: ... already running in queue "q"}
---
case: a stored executor's size replaces the predicted one
stored:
  - running_app: {}
  - bound_driver: {}
  - executor: {spec: {overhead: {cpu: 1}}}
  - group: {}
reconcile: {app: pi}
expect:
  update:
    spec: {minResources: {cpu: "9"}}
    status: untouched
---
case: that size is kept while there are no executors
stored:
  - running_app: {}
  - bound_driver: {}
  - group: {spec: {minResources: {cpu: 9}}}
reconcile: {app: pi}
expect: {}
---
case: an executor of another resource profile is not a sample
stored:
  - running_app: {}
  - bound_driver: {}
  - executor: {metadata: {labels: {spark-exec-resourceprofile-id: "1"}}, spec: {overhead: {cpu: 8}}}
  - group: {}
reconcile: {app: pi}
expect: {}
---
case: an earlier run's executor with the same id does not make the new run a running one
stored:
  - running_app: {spec: {batchSchedulerOptions: {queue: other}}}
  - driver: {metadata: {uid: driver-2}}
  - executor: {}
  - group: {}
reconcile: {app: pi}
expect: {update: {spec: {queue: other}, status: {phase: Pending}}}
---
case: resources that are no longer wanted are removed
stored: [running_app: {}, driver: {}, group: {spec: {minResources: {example.com/gpu: 1}}}]
reconcile: {app: pi}
expect: {update: {spec: {minResources: {example.com/gpu: null}}}}
---
case: a group that someone else made is reported and not written
stored:
  - running_app: {}
  - driver: {}
  - group: {metadata: {labels: null, ownerReferences: null}, spec: {minMember: 5}}
reconcile: {app: pi}
expect: {GroupNotOurs: ... spark-pi-pg}
---
case: an application from a file has no UID, and its group keeps the one that it has
stored: [running_app: {metadata: {uid: null}}, driver: {}, group: {}]
reconcile: {app: pi}
expect: {}
---
case: an executor that was resized in place says nothing about the others
stored:
  - running_app: {}
  - bound_driver: {}
  - executor: {metadata: {managedFields: [{subresource: resize}]}, spec: {overhead: {cpu: 8}}}
  - group: {}
reconcile: {app: pi}
expect: {}
---
case: a waiting job's reduced reservation does not grow when a node is added
stored:
  - running_app: {}
  - driver: {}
  - node: {}
  - group:
      metadata: {annotations: {spark-gang/reserved-executors: "2", spark-gang/reduced-to: fewer-executors}}
      spec: {minResources: {cpu: 3, memory: 3Gi}}
reconcile: {app: pi}
expect: {}
---
case: a job that started with its driver alone stays so
stored:
  - running_app: {}
  - bound_driver: {}
  - executor: {}
  - group:
      metadata: {annotations: {spark-gang/reserved-executors: "0", spark-gang/reduced-to: fewer-executors}}
      spec: {minResources: {cpu: 1, memory: 1Gi}}
reconcile: {app: pi}
expect: {}
---
case: a reduction does not follow a waiting job into another queue
stored:
  - running_app: {spec: {batchSchedulerOptions: {queue: other}}}
  - driver: {}
  - group:
      metadata: {annotations: {spark-gang/reserved-executors: "2", spark-gang/reduced-to: fewer-executors}}
      spec: {minResources: {cpu: 3, memory: 3Gi}}
reconcile: {app: pi}
expect:
  update:
    metadata: {annotations: {spark-gang/reduced-to: null}}
    spec: {queue: other, minResources: {cpu: "5"}}
---
case: a gated driver reserves nothing, and cannot start when the gate is lifted
stored: [running_app: {}, driver: {spec: {schedulingGates: [{name: example.com/approval}]}}, group: {}]
reconcile: {app: pi}
expect:
  update: {metadata: {labels: {spark-gang/holding: gate}}, spec: {minMember: 1000000, minResources: null}}
  SchedulingGated: ... example.com/approval
---
case: until its group has been through enqueue
stored:
  - running_app: {}
  - driver: {}
  - group: {metadata: {labels: {spark-gang/holding: gate}, annotations: null}, spec: {minMember: 1000000, minResources: null}}
reconcile: {app: pi}
expect:
  update:
    metadata: {labels: {spark-gang/holding: null}}
    spec: {minMember: 1, minResources: {cpu: "5"}}
    status: {phase: Pending}
---
case: Volcano's own gate is lifted only for a group that is enqueued, so it holds nothing back
stored:
  - running_app: {}
  - driver: {spec: {schedulingGates: [{name: scheduling.volcano.sh/queue-allocation-gate}]}}
  - group: {}
reconcile: {app: pi}
expect: {}
