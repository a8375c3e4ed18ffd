case: a refusal may be old, so a group whose turn has come is first put to Volcano again
stored: [running_app: {}, driver: {}, refused_group: {}]
reconcile: {app: pi}
expect:
  update:
    metadata: {annotations: {spark-gang/stepping-since: "2026-01-01T12:00:00Z"}}
    spec: untouched
    status: {conditions: null}
---
case: and is given a moment
stored:
  - running_app: {}
  - driver: {}
  - stepping_group: {metadata: {annotations: {spark-gang/stepping-since: "2026-01-01T11:59:59Z"}}}
reconcile: {app: pi}
expect: {again: "2026-01-01T12:00:02Z"}
---
case: refused again, it gives up a quarter of its executors
stored: [running_app: {}, driver: {}, stepping_group: {}]
reconcile: {app: pi}
expect:
  update:
    metadata: {annotations: {spark-gang/reserved-executors: "3", spark-gang/reduced-to: fewer-executors}}
    spec: {minResources: {cpu: "4", memory: 4Gi}}
    status: {conditions: null}
  ReservationReduced: ... no other job holds the room
---
case: with no answer from Volcano it does not
stored: [running_app: {}, driver: {}, stepping_group: {status: {conditions: null}}]
reconcile: {app: pi}
expect: {}
---
case: the last step is to the driver alone
stored:
  - running_app: {spec: {executor: {instances: 1}}}
  - driver: {}
  - stepping_group:
      metadata: {annotations: {spark-gang/reserved-executors: "1"}}
      spec: {minResources: {cpu: 2, memory: 2Gi}}
reconcile: {app: pi}
expect:
  update: {spec: {minResources: {cpu: "1", memory: 1Gi}}}
  ReservationReduced: ... 0 of 1 executors
then:
  update: {metadata: {annotations: {spark-gang/stepping-since: null}}, spec: untouched}
---
case: dictated resources step down first to what the pods need
stored:
  - running_app: {spec: {batchSchedulerOptions: {resources: {cpu: 9}}}}
  - driver: {}
  - stepping_group:
      metadata: {annotations: {spark-gang/reserved-executors: null}}
      spec: {minResources: {cpu: 9, memory: null}}
reconcile: {app: pi}
expect:
  update: {spec: {minResources: {cpu: "5", memory: 5Gi}}}
  ReservationReduced: ... 4 of 4 executors
---
case: a group waits whole while another job holds room
stored: [running_app: {}, driver: {}, refused_group: {}, other_job: {}]
reconcile: {app: pi}
expect: {}
---
case: and loses its turn when one starts
stored: [running_app: {}, driver: {}, stepping_group: {}, other_job: {}]
reconcile: {app: pi}
expect: {update: {metadata: {annotations: {spark-gang/stepping-since: null}}, spec: untouched}}
---
case: it also waits for the pods of an ended job to leave their nodes
stored:
  - running_app: {}
  - driver: {}
  - refused_group: {}
  - executor: {metadata: {labels: {spark-app-selector: r0}, namespace: elsewhere, deletionTimestamp: "2999-01-01T00:00:00Z"}}
reconcile: {app: pi}
expect: {}
---
case: a service in Volcano's automatic group will not end, and is not waited for
stored: [running_app: {}, driver: {}, stepping_group: {}, service: {}]
reconcile: {app: pi}
expect: {update: {spec: {minResources: {cpu: "4"}}}, ReservationReduced: ... 3 of 4}
---
case: nor is a batch Job's, which may be the waiting job's own driver
stored: [running_app: {}, driver: {}, stepping_group: {}, service: {metadata: {ownerReferences: [{kind: Job}]}}]
reconcile: {app: pi}
expect: {update: {spec: {minResources: {cpu: "4"}}}, ReservationReduced: ... 3 of 4}
---
case: nor a job that has long been enqueued and cannot start
stored: [running_app: {}, driver: {}, stepping_group: {}, other_job: {status: {phase: Inqueue}}]
reconcile: {app: pi}
expect: {update: {spec: {minResources: {cpu: "4"}}}, ReservationReduced: ... 3 of 4}
---
case: while an older driver is refused even alone, the backlog behind it stays whole
stored:
  - running_app: {}
  - driver: {}
  - refused_group: {}
  - other_job:
      metadata: {annotations: {spark-gang/reserved-executors: "0", spark-gang/reduced-to: fewer-executors}}
      spec: {minResources: {cpu: 1, memory: 1Gi}}
      status: {phase: Pending, conditions: [{type: Unschedulable}]}
reconcile: {app: pi}
expect: {}
---
case: but a job with a smaller driver may still find room
stored:
  - running_app: {}
  - driver: {}
  - stepping_group: {}
  - other_job:
      metadata: {annotations: {spark-gang/reserved-executors: "0", spark-gang/reduced-to: fewer-executors}}
      spec: {minResources: {cpu: 8, memory: 1Gi}}
      status: {phase: Pending, conditions: [{type: Unschedulable}]}
reconcile: {app: pi}
expect: {update: {spec: {minResources: {cpu: "4"}}}, ReservationReduced: ... 3 of 4}
---
case: a node that is away for a moment does not reduce a job that waits for others
stored: [running_app: {}, driver: {}, refused_group: {}, other_job: {}, node: {status: {allocatable: {cpu: 500m}}}]
reconcile: {app: pi}
expect: {}
---
case: in its turn the job goes at once to what the nodes that are left can hold
stored: [running_app: {}, driver: {}, stepping_group: {}, node: {status: {allocatable: {cpu: 3}}}]
reconcile: {app: pi}
expect: {update: {spec: {minResources: {cpu: "3"}}}, ReservationReduced: ... 2 of 4}
---
case: a job stays whole while services leave its queue no room for even one executor
stored: [running_app: {}, driver: {}, queue: {spec: {capability: {cpu: 6}}}, refused_group: {}, service: {}]
reconcile: {app: pi}
expect: {}
---
case: a quota is not blamed while other jobs fill the queue
stored:
  - running_app: {}
  - driver: {}
  - refused_group: {}
  - queue: {spec: {capability: {cpu: 9}}}
  - quota: {status: {hard: {cpu: 5}, used: {cpu: 1}}}
  - other_job: {}
reconcile: {app: pi}
expect: {}
---
case: a waiting job that is moved to a missing queue neither starts in the old one nor keeps its turn
stored: [running_app: {spec: {batchSchedulerOptions: {queue: typo}}}, driver: {}, queue: {}, stepping_group: {}]
reconcile: {app: pi}
expect:
  update:
    metadata: {annotations: {spark-gang/stepping-since: null}}
    spec: {queue: untouched, minMember: 1000000, minResources: null}
  QueueUnusable: ... queue "typo"
---
case: the older of two refused groups goes first, and alone
stored:
  - running_app: {}
  - driver: {}
  - refused_group: {}
  - other_job: {status: {phase: Pending, conditions: [{type: Unschedulable}]}}
reconcile: {app: pi}
expect: {}
---
case: an older group that its queue can never admit is not in the line
stored:
  - running_app: {}
  - driver: {}
  - stepping_group: {}
  - queue: {}
  - queue: {metadata: {name: closed}, status: {state: Closed}}
  - other_job: {spec: {queue: closed}, status: {phase: Pending, conditions: [{type: Unschedulable}]}}
reconcile: {app: pi}
expect: {update: {spec: {minResources: {cpu: "4"}}}, ReservationReduced: ... 3 of 4}
---
case: a job that cannot have one executor in its queue does not step down to its driver
stored:
  - running_app: {}
  - driver: {}
  - queue: {spec: {capability: {cpu: 1}}}
  - refused_group:
      metadata: {annotations: {spark-gang/reserved-executors: "1"}}
      spec: {minResources: {cpu: 2, memory: 2Gi}}
reconcile: {app: pi}
expect: {TooLargeToRun: ... queue "q" can give at most 1}
---
case: what services leave of a queue is known, so it is reserved at once though other jobs run
stored:
  - running_app: {}
  - driver: {}
  - queue: {spec: {capability: {cpu: 8}}}
  - stepping_group: {}
  - service: {}
  - other_job: {spec: {minResources: {cpu: 1}}}
reconcile: {app: pi}
expect:
  update: {spec: {minResources: {cpu: "3"}}}
  ReservationReduced: ... shares queue "q" with pods that belong to no job and leave cpu 3
then:
  update: {metadata: {annotations: {spark-gang/stepping-since: null}}, spec: untouched}
---
case: a job that exactly fits its quota gives up what its driver is counted twice for
stored:
  - running_app: {}
  - driver: {}
  - stepping_group: {}
  - quota: {status: {hard: {cpu: 5}, used: {cpu: 1}}}
  - other_job: {}
reconcile: {app: pi}
expect:
  update: {spec: {minResources: {cpu: "4"}}}
  ReservationReduced: ... ResourceQuota "team", which has cpu 4 left
then:
  update: {metadata: {annotations: {spark-gang/stepping-since: null}}, spec: untouched}
---
case: it waits instead if a job of its own namespace holds the quota
stored:
  - running_app: {}
  - driver: {}
  - refused_group: {}
  - quota: {status: {hard: {cpu: 8}, used: {cpu: 6}}}
  - other_job: {metadata: {namespace: default}}
reconcile: {app: pi}
expect: {}
---
case: and also if that job is another scheduler's
stored:
  - running_app: {}
  - driver: {}
  - refused_group: {}
  - quota: {status: {hard: {cpu: 8}, used: {cpu: 6}}}
  - other_job: {}
  - coscheduling_group: {metadata: {name: other-pg}, status: {phase: Running}}
reconcile: {app: pi}
expect: {}
---
case: a driver that is over half of the quota can reserve nothing
stored:
  - running_app: {}
  - driver: {}
  - stepping_group: {}
  - quota: {status: {hard: {cpu: 1500m}, used: {cpu: 1}}}
reconcile: {app: pi}
expect:
  update: {metadata: {annotations: {spark-gang/reduced-to: nothing}}, spec: {minMember: untouched, minResources: null}}
  ReservationReduced: ... ResourceQuota "team"
then:
  update: {metadata: {annotations: {spark-gang/stepping-since: null}}, spec: untouched}
