case: a borrower is lowered until the job of a queue that is owed its share fits
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - parent_queue: {}
  - child_queue: {}
  - owed_queue: {}
  - running_auto_group: {}
  - claim: {}
reconcile: {app: pi}
expect:
  update: {spec: {minResources: {cpu: "3", memory: untouched}}, metadata: {annotations: {spark-gang/gives-way: to-share}}}
  ReservationLent: ... queue "owed" is owed
---
case: it stays lowered while that job runs
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - parent_queue: {}
  - child_queue: {}
  - owed_queue: {}
  - lent_group: {}
  - claim: {status: {phase: Running}}
reconcile: {app: pi}
expect: {}
---
case: it is restored when that job has ended
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - parent_queue: {}
  - child_queue: {}
  - owed_queue: {}
  - lent_group: {}
reconcile: {app: pi}
expect:
  update: {spec: {minResources: {cpu: "5"}}, metadata: {annotations: {spark-gang/whole: null}}, status: untouched}
  ReservationRestored: ... cpu 5
---
case: nothing is lent to a job that is above its own queue's share
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - parent_queue: {}
  - child_queue: {}
  - owed_queue: {spec: {deserved: {cpu: 4}}}
  - running_auto_group: {}
  - claim: {}
reconcile: {app: pi}
expect: {}
---
case: nothing is lent if the lender's queue would have to go below its share
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - parent_queue: {}
  - child_queue: {spec: {deserved: {cpu: 4}}}
  - owed_queue: {}
  - running_auto_group: {}
  - claim: {}
reconcile: {app: pi}
expect: {}
---
case: nor if it would have to go below its minimum
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - parent_queue: {spec: {capability: {cpu: 6}}}
  - child_queue: {spec: {deserved: null}}
  - owed_queue: {}
  - running_auto_group: {}
  - claim: {}
reconcile: {app: pi}
expect: {}
---
case: nor from a queue that is not reclaimable
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - parent_queue: {}
  - child_queue: {spec: {reclaimable: false}}
  - owed_queue: {}
  - running_auto_group: {}
  - claim: {}
reconcile: {app: pi}
expect: {}
---
case: the newest borrower lends first
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - parent_queue: {spec: {capability: {cpu: 13}}}
  - child_queue: {}
  - owed_queue: {}
  - running_auto_group: {}
  - running_auto_group: {metadata: {name: newer-podgroup, creationTimestamp: "2026-01-01T11:59:50Z"}}
  - claim: {}
reconcile: {app: pi}
expect: {}
---
case: a running job that changes from full to auto keeps its reduced size
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - queue: {}
  - group: {metadata: {annotations: {spark-gang/reserved-executors: "2", spark-gang/reduced-to: fewer-executors}}, spec: {minResources: {cpu: 3, memory: 3Gi}}, status: {phase: Running}}
reconcile: {app: pi}
expect: {update: {spec: untouched, metadata: {annotations: {spark-gang/reserved-mode: auto}}}}
---
case: the first in line starts its clock
mode: auto
stored:
  - running_app: {}
  - driver: {}
  - queue: {spec: {capability: {cpu: 8}}}
  - other_job: {}
  - refused_auto_group: {}
reconcile: {app: pi}
expect: {update: {spec: untouched, metadata: {annotations: {spark-gang/first-since: "2026-01-01T12:00:00Z"}}}}
---
case: the second does not
mode: auto
stored:
  - running_app: {}
  - driver: {}
  - queue: {spec: {capability: {cpu: 8}}}
  - other_job: {}
  - refused_auto_group: {}
  - refused_auto_group: {metadata: {name: older-podgroup, creationTimestamp: "2026-01-01T11:58:00Z"}}
reconcile: {app: pi}
expect: {}
---
case: after --max-wait it steps down to what fits
mode: auto
stored:
  - running_app: {}
  - driver: {}
  - queue: {spec: {capability: {cpu: 8}}}
  - other_job: {}
  - overdue_group: {}
reconcile: {app: pi}
expect:
  update: {spec: {minResources: {cpu: "3"}}}
  ReservationReduced: ... first in its queue's line
---
case: but stays whole while even its minimum would not fit
mode: auto
stored:
  - running_app: {}
  - driver: {}
  - queue: {spec: {capability: {cpu: 6}}}
  - other_job: {}
  - overdue_group: {metadata: {annotations: {spark-gang/stepping-since: null}}}
reconcile: {app: pi}
expect: {}
---
case: a size that the application gave does not give way to time
mode: auto
stored:
  - running_app: {spec: {batchSchedulerOptions: {resources: {cpu: 5, memory: 5Gi}}}}
  - driver: {}
  - queue: {spec: {capability: {cpu: 8}}}
  - other_job: {}
  - refused_auto_group: {metadata: {annotations: {spark-gang/reserved-executors: null}}}
reconcile: {app: pi}
expect: {}
---
case: room that is unused while another job waits starts a clock
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - queue: {spec: {capability: {cpu: 8}}}
  - running_auto_group: {status: {running: 3}}
  - claim: {spec: {queue: q}}
reconcile: {app: pi}
expect: {update: {spec: untouched, metadata: {annotations: {spark-gang/unused-since: "2026-01-01T12:00:00Z"}}}}
---
case: but not while nobody waits
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - queue: {spec: {capability: {cpu: 8}}}
  - running_auto_group: {status: {running: 3}}
reconcile: {app: pi}
expect: {}
---
case: after --max-wait that room is lost
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - queue: {spec: {capability: {cpu: 8}}}
  - running_auto_group: {metadata: {annotations: {spark-gang/unused-since: "2026-01-01T11:45:00Z"}}, status: {running: 3}}
  - claim: {spec: {queue: q}}
reconcile: {app: pi}
expect:
  update: {spec: {minResources: {cpu: "3"}}}
  ReservationReduced: ... unused
then: {update: {spec: untouched, metadata: {annotations: {spark-gang/unused-since: null}}}}
---
case: a job whose driver cannot start keeps its minimum
mode: auto
stored:
  - running_app: {}
  - driver: {}
  - queue: {spec: {capability: {cpu: 8}}}
  - auto_group: {metadata: {annotations: {spark-gang/unused-since: "2026-01-01T11:45:00Z"}}}
  - claim: {spec: {queue: q}}
reconcile: {app: pi}
expect:
  update: {spec: {minResources: {cpu: "2"}}, status: untouched}
  ReservationReduced: ... unused
then: {update: {spec: untouched}}
---
case: where nodes are added on demand, a job that lacks them reserves nothing at once
mode: auto
autoscaling: true
stored:
  - running_app: {}
  - driver: {}
  - queue: {}
  - node: {status: {allocatable: {cpu: 2}}}
  - auto_group: {status: {phase: Pending}}
reconcile: {app: pi}
expect:
  update: {spec: {minResources: null}, metadata: {annotations: {spark-gang/gives-way: to-nodes}}}
  ReservationReduced: ... reserves nothing
---
case: there a new group of a queue with a capability joins our line
mode: auto
autoscaling: true
stored:
  - running_app: {}
  - driver: {}
  - queue: {spec: {capability: {cpu: 8}}}
  - node: {}
reconcile: {app: pi}
expect:
  create: {spec: {minMember: 1000000, minResources: untouched}}
then: {update: {spec: {minMember: 1, minResources: {cpu: "5"}}}}
---
case: a job that reserves nothing for the nodes' sake still fills its queue
mode: auto
autoscaling: true
stored:
  - running_app: {}
  - driver: {}
  - queue: {spec: {capability: {cpu: 8}}}
  - node: {}
  - other_job:
      metadata: {annotations: {spark-gang/gives-way: to-nodes, spark-gang/whole: '{"cpu":"5"}'}}
      spec: {minResources: null}
  - group_in_line: {}
reconcile: {app: pi}
expect: {update: {spec: untouched, metadata: {annotations: {spark-gang/first-since: "2026-01-01T12:00:00Z"}}}}
---
case: a driver of higher priority goes before an older job
mode: auto
autoscaling: true
stored:
  - running_app: {}
  - driver: {spec: {priority: 9}}
  - queue: {spec: {capability: {cpu: 8}}}
  - node: {}
  - group_in_line: {}
  - group_in_line: {metadata: {name: older-podgroup, ownerReferences: null, creationTimestamp: "2026-01-01T11:00:00Z"}}
reconcile: {app: pi}
expect: {update: {spec: {minMember: 1}, status: {phase: Pending}}}
---
case: the line is given back to the scheduler once nodes are no longer added
mode: auto
stored:
  - running_app: {}
  - driver: {}
  - queue: {spec: {capability: {cpu: 8}}}
  - group_in_line: {}
reconcile: {app: pi}
expect: {update: {spec: {minMember: 1, minResources: {cpu: "5"}}, status: {phase: Pending}}}
---
case: but only as its queue has room
mode: auto
stored:
  - running_app: {}
  - driver: {}
  - queue: {spec: {capability: {cpu: 8}}}
  - other_job: {}
  - group_in_line: {metadata: {annotations: {spark-gang/first-since: "2026-01-01T11:59:00Z"}}}
reconcile: {app: pi}
expect: {}
---
case: a lender stays lowered for a job that has just left our line
mode: auto
autoscaling: true
stored:
  - running_app: {}
  - bound_driver: {}
  - parent_queue: {}
  - child_queue: {}
  - owed_queue: {}
  - lent_group: {}
  - claim: {status: {conditions: null}}
reconcile: {app: pi}
expect: {}
---
case: the room of a lender's evicted executors does not count as unused
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - parent_queue: {}
  - child_queue: {}
  - owed_queue: {}
  - lent_group: {status: {running: 3}}
  - claim: {status: {phase: Running}}
  - claim: {metadata: {name: backlog-podgroup}, spec: {queue: q}}
reconcile: {app: pi}
expect: {}
---
case: a job above its share steps down to that share, which it can then claim
mode: auto
stored:
  - running_app: {}
  - driver: {}
  - parent_queue: {}
  - child_queue: {}
  - owed_queue: {spec: {deserved: {cpu: 2}}}
  - running_auto_group: {metadata: {name: other-podgroup}, spec: {queue: owed, minResources: {cpu: 8}}, status: {running: 8}}
  - overdue_group: {}
reconcile: {app: pi}
expect:
  update: {spec: {minResources: {cpu: "3"}}}
  ReservationReduced: ... first in its queue's line
then: {update: {spec: untouched}}
---
case: a job with no executor and no driver in its group gives its room up
mode: auto
stored:
  - running_app: {spec: {mode: client}}
  - queue: {spec: {capability: {cpu: 8}}}
  - auto_group: {}
  - claim: {spec: {queue: q}}
reconcile: {app: pi}
expect: {state: submitting, update: {spec: {minResources: null}}}
