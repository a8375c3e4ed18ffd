# The job is 5 cpu, and so is each other job.
case: a job that there is no room for is held from the start
mode: auto
stored: [app: {}, small_queue: {}, other_job: {}]
admit: {new_driver: {}}
expect: {create: {metadata: {labels: {spark-gang/holding: line}}, spec: {minMember: 1000000, minResources: untouched}}}
---
case: it goes on waiting for all of itself
mode: auto
stored: [running_app: {}, young_driver: {}, held_auto_group: {}, small_queue: {}, other_job: {}]
reconcile: {app: pi}
expect: {}
---
case: and is let go, through enqueue, once there is room
mode: auto
stored: [running_app: {}, young_driver: {}, held_auto_group: {status: {conditions: [{type: Unschedulable}]}}, small_queue: {}]
reconcile: {app: pi}
expect:
  update:
    metadata: {labels: {spark-gang/holding: null}}
    spec: {minMember: 1, minResources: {cpu: "5"}}
    status: {phase: Pending, conditions: null}
---
case: after --max-wait it starts with what fits
mode: auto
stored: [running_app: {}, driver: {}, held_auto_group: {}, small_queue: {}, other_job: {}]
reconcile: {app: pi}
expect:
  update: {metadata: {annotations: {spark-gang/reduced-for: start}}, spec: {minResources: {cpu: "3"}}}
  ReservationReduced: ... queue "q" has 3 of its 8 cpu free, so it reserves 2 of 4
---
case: even below its minExecutors, and whatever total it dictates
mode: auto
stored:
  - running_app: {spec: {dynamicAllocation: {enabled: true, minExecutors: 4}, batchSchedulerOptions: {resources: {cpu: 7}}}}
  - driver: {}
  - held_auto_group: {}
  - small_queue: {}
  - other_job: {}
reconcile: {app: pi}
expect: {update: {spec: {minResources: {cpu: "3"}}}, ReservationReduced: ... 2 of 4}
---
case: but never with its driver alone
mode: auto
stored: [running_app: {}, driver: {}, held_auto_group: {}, small_queue: {spec: {capability: {cpu: 6}}}, other_job: {}]
reconcile: {app: pi}
expect: {}
---
case: a queue can give its jobs longer
mode: auto
stored:
  - running_app: {}
  - driver: {}
  - held_auto_group: {}
  - small_queue: {metadata: {annotations: {spark-gang/max-wait: 5m}}}
  - other_job: {}
reconcile: {app: pi}
expect: {}
---
case: or for ever, with 0
mode: auto
stored:
  - running_app: {}
  - driver: {}
  - held_auto_group: {}
  - small_queue: {metadata: {annotations: {spark-gang/max-wait: "0"}}}
  - other_job: {}
reconcile: {app: pi}
expect: {}
---
case: under full it waits on
stored: [running_app: {}, driver: {}, held_group: {}, small_queue: {}, other_job: {}]
reconcile: {app: pi}
expect: {}
---
case: and a capability that is lower for a moment leaves no mark on it
stored: [running_app: {}, driver: {}, held_group: {}, small_queue: {spec: {capability: {cpu: 3}}}, other_job: {}]
reconcile: {app: pi}
expect: {ReservationReduced: ... can give at most 3}
---
case: no job waits for room that is not Spark's
stored: [running_app: {}, young_driver: {}, held_group: {}, small_queue: {}, service: {}]
reconcile: {app: pi}
expect: {update: {spec: {minResources: {cpu: "3"}}}, ReservationReduced: ... 2 of 4}
---
case: what pods use beyond their reservation is not free
mode: auto
stored:
  - app: {}
  - small_queue: {status: {allocated: {cpu: 7}}}
  - other_job: {spec: {minResources: {cpu: 2}}}
admit: {new_driver: {}}
expect: {create: {spec: {minMember: 1000000}}}
---
case: a job that fits whole passes a waiting one of equal priority
mode: auto
stored:
  - app: {}
  - small_queue: {spec: {capability: {cpu: 10}}}
  - other_job: {}
  - claim: {metadata: {name: large, creationTimestamp: "2026-01-01T11:59:55Z"}, spec: {queue: q, minResources: {cpu: 9}}}
admit: {new_driver: {}}
expect: {create: {spec: {minMember: 1}}}
---
case: but not one of higher priority
mode: auto
stored:
  - app: {}
  - urgent: {}
  - small_queue: {spec: {capability: {cpu: 10}}}
  - other_job: {}
  - claim:
      metadata: {name: large, creationTimestamp: "2026-01-01T11:59:55Z"}
      spec: {queue: q, priorityClassName: urgent, minResources: {cpu: 9}}
admit: {new_driver: {}}
expect: {create: {spec: {minMember: 1000000}}}
---
case: an older job of lower priority is not first, and does not take the free room
mode: auto
stored:
  - running_app: {}
  - driver: {}
  - held_auto_group: {}
  - urgent: {}
  - small_queue: {}
  - other_job: {}
  - claim: {metadata: {name: late, creationTimestamp: "2026-01-01T11:59:55Z"}, spec: {queue: q, priorityClassName: urgent}}
reconcile: {app: pi}
expect: {}
---
case: a job that could never fit its queue holds up nobody
mode: auto
stored:
  - app: {}
  - urgent: {}
  - small_queue: {}
  - claim:
      metadata: {creationTimestamp: "2026-01-01T11:59:55Z"}
      spec: {queue: q, priorityClassName: urgent, minResources: {cpu: 9}}
admit: {new_driver: {}}
expect: {create: {spec: {minMember: 1}}}
---
case: a running job gives a job of higher priority what that needs
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - running_auto_group: {}
  - urgent: {}
  - small_queue: {}
  - claim: {spec: {queue: q, priorityClassName: urgent}}
reconcile: {app: pi}
expect:
  update: {metadata: {annotations: {spark-gang/reduced-for: others}}, spec: {minResources: {cpu: "3"}}, status: untouched}
  ReservationLent: ... a job of higher priority
---
case: but nothing if its minimum would still be in the way
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - running_auto_group: {}
  - urgent: {}
  - small_queue: {}
  - claim: {spec: {queue: q, priorityClassName: urgent, minResources: {cpu: 7}}}
reconcile: {app: pi}
expect: {}
---
case: and nothing to a job of equal priority
mode: auto
stored: [running_app: {}, bound_driver: {}, running_auto_group: {}, small_queue: {}, claim: {spec: {queue: q}}]
reconcile: {app: pi}
expect: {}
---
case: a borrower is lowered until the job of a queue that is owed its share fits
mode: auto
stored: [running_app: {}, bound_driver: {}, running_auto_group: {}, parent_queue: {}, child_queue: {}, owed_queue: {}, claim: {}]
reconcile: {app: pi}
expect: {update: {spec: {minResources: {cpu: "3"}}}, ReservationLent: ... queue "owed"}
---
case: not if its queue cannot be reclaimed from
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - running_auto_group: {}
  - parent_queue: {}
  - child_queue: {spec: {reclaimable: false}}
  - owed_queue: {}
  - claim: {}
reconcile: {app: pi}
expect: {}
---
case: nor under full
stored: [running_app: {}, bound_driver: {}, group: {status: {phase: Running}}, parent_queue: {}, child_queue: {}, owed_queue: {}, claim: {}]
reconcile: {app: pi}
expect: {}
---
case: what was given up is not restored
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - small_queue: {}
  - running_auto_group:
      metadata: {annotations: {spark-gang/reserved-executors: "2", spark-gang/reduced-for: others}}
      spec: {minResources: {cpu: 3, memory: 3Gi}}
reconcile: {app: pi}
expect: {}
---
case: a job that has let executors go gives their room to one that waits
mode: auto
stored: [running_app: {}, started_driver: {}, executor: {}, running_auto_group: {}, small_queue: {}, claim: {spec: {queue: q}}]
unchanged for: 30
reconcile: {app: pi}
expect: {update: {spec: {minResources: {cpu: "2"}}}, ReservationReduced: ... unused}
---
case: while nobody waits it goes on showing all of itself
mode: auto
stored: [running_app: {}, started_driver: {}, executor: {}, running_auto_group: {}, small_queue: {}]
unchanged for: 3600
reconcile: {app: pi}
expect: {}
---
case: a driver that pulls its image for minutes keeps its room
mode: auto
stored: [running_app: {}, bound_driver: {}, running_auto_group: {}, small_queue: {}, claim: {spec: {queue: q}}]
unchanged for: 300
reconcile: {app: pi}
expect: {}
---
case: one that cannot pull it does not
mode: auto
stored:
  - running_app: {}
  - bound_driver: {status: {containerStatuses: [{state: {waiting: {reason: ImagePullBackOff}}}]}}
  - running_auto_group: {}
  - small_queue: {}
  - claim: {spec: {queue: q}}
reconcile: {app: pi}
expect: {update: {spec: {minResources: {cpu: "1"}}}, ReservationReduced: ... unused}
---
case: a job that waited for an hour keeps its room when it is enqueued
mode: auto
stored:
  - running_app: {}
  - driver: {metadata: {creationTimestamp: "2026-01-01T11:00:00Z"}}
  - auto_group: {metadata: {creationTimestamp: "2026-01-01T11:00:00Z"}}
  - small_queue: {}
  - claim: {spec: {queue: q}}
unchanged for: 5
reconcile: {app: pi}
expect: {}
---
case: a refusal of what fits by our count is given a moment
stored: [running_app: {}, driver: {}, refused_group: {}]
unchanged for: 2
reconcile: {app: pi}
expect: {}
---
case: then the job asks for one executor, and needs a new refusal to go further
stored: [running_app: {}, driver: {}, refused_group: {}]
unchanged for: 3
reconcile: {app: pi}
expect:
  update: {spec: {minResources: {cpu: "2"}}, status: {conditions: null}}
  ReservationReduced: ... was refused by its scheduler
---
case: an older refused group with no pod does not keep it from that
stored:
  - running_app: {}
  - driver: {}
  - refused_group: {}
  - claim: {spec: {queue: q}}
unchanged for: 3
reconcile: {app: pi}
expect: {update: {spec: {minResources: {cpu: "2"}}}, ReservationReduced: ... 1 of 4}
---
case: refused with one executor too, it reserves nothing
stored:
  - running_app: {}
  - driver: {}
  - quota: {metadata: {namespace: default}, status: {hard: {cpu: 2}, used: {cpu: 1}}}
  - refused_group:
      metadata: {annotations: {spark-gang/reserved-executors: "1", spark-gang/reduced-for: start}}
      spec: {minResources: {cpu: 2, memory: 2Gi}}
unchanged for: 3
reconcile: {app: pi}
expect: {update: {spec: {minResources: null}}, ReservationReduced: ... ResourceQuota "team"}
---
case: Volcano holds a group against a quota of any scope, so that is what is blamed
stored:
  - running_app: {}
  - driver: {}
  - quota: {metadata: {namespace: default}, spec: {scopes: [Terminating]}, status: {hard: {cpu: 2}, used: {cpu: 1}}}
  - refused_group: {}
unchanged for: 3
reconcile: {app: pi}
expect: {update: {spec: {minResources: {cpu: "2"}}}, ReservationReduced: ... ResourceQuota "team"}
---
case: while another Spark job holds room, a refused job waits whole
stored: [running_app: {}, driver: {}, refused_group: {}, other_job: {}]
unchanged for: 3
reconcile: {app: pi}
expect: {}
---
case: where nodes are added on demand, a job does not wait for them
mode: auto
autoscaling: true
stored: [running_app: {}, young_driver: {}, held_auto_group: {}, queue: {}, node: {status: {allocatable: {cpu: 5}}}, other_job: {}]
reconcile: {app: pi}
expect: {update: {spec: {minMember: 1, minResources: untouched}}, ReservationReduced: ... an autoscaler sees its pods}
---
case: but it still waits for its queue
mode: auto
autoscaling: true
stored: [running_app: {}, young_driver: {}, held_auto_group: {}, small_queue: {}, node: {}, other_job: {}]
reconcile: {app: pi}
expect: {}
---
case: the pods of two other workloads are each counted once
stored:
  - app: {}
  - small_queue: {spec: {capability: {cpu: 17}}, status: {allocated: {cpu: 12}}}
  - service: {status: {running: 2}}
  - service: {metadata: {name: podgroup-00000000-0000-0000-0000-000000000001}, status: {running: 2}}
admit: {new_driver: {}}
expect: {create: {spec: {minMember: 1}}}
---
case: a workload that has lost most of its members holds only what the rest use
stored:
  - app: {}
  - small_queue: {status: {allocated: {cpu: 1}}}
  - service: {spec: {minMember: 5}, status: {running: 1}}
admit: {new_driver: {}}
expect: {create: {spec: {minMember: 1}}}
