case: a group with no owner, no application and no pod is unclaimed until it is an orphan
stored: [group: {metadata: {ownerReferences: null}}]
reconcile: {app: pi}
expect: {state: unclaimed, again: "2026-01-01T12:09:00Z"}
---
case: an application with no driver yet is submitting
stored: [app: {}, group: {}]
reconcile: {app: pi}
expect: {state: submitting}
---
case: so is a run whose driver is on another scheduler and has no executors for now
stored:
  - plain: {spec: {schedulerName: default-scheduler}}
  - group: {metadata: {name: r1-podgroup, ownerReferences: null}}
reconcile: {run: r1}
expect: {state: submitting}
---
case: a driver behind a gate is gated
stored: [running_app: {}, driver: {spec: {schedulingGates: [{name: x}]}}, group: {}]
reconcile: {app: pi}
expect: {state: gated, update: {}, SchedulingGated: ... gate x}
---
case: a driver that is not bound is waiting
stored: [running_app: {}, driver: {}, group: {}]
reconcile: {app: pi}
expect: {state: waiting}
---
case: a bound one is running, though the status still describes the last run
stored: [app: {status: {applicationState: {state: FAILED}, submissionID: s0}}, bound_driver: {}, group: {}]
reconcile: {app: pi}
expect: {state: running}
---
case: an application that is about to rerun is between runs
stored: [running_app: {status: {applicationState: {state: INVALIDATING}}}, group: {}]
reconcile: {app: pi}
expect: {state: between runs, update: {spec: {minResources: null}}}
---
case: a suspended application whose driver is still there is draining
stored: [running_app: {spec: {suspend: true}}, bound_driver: {}, group: {}]
reconcile: {app: pi}
expect: {state: draining, update: {spec: {minResources: null}}}
---
case: a job whose application is gone has ended
stored: [group: {}]
reconcile: {app: pi}
expect: {state: ended, delete: {}}
---
case: so has one whose driver is in another group
stored: [running_app: {}, bound_driver: {metadata: {annotations: {scheduling.k8s.io/group-name: team}}}, group: {}]
reconcile: {app: pi}
expect: {state: ended, delete: {}}
---
case: the driver of another operator's application of the same name is not this one's
stored:
  - running_app: {}
  - driver: {}
  - plain:
      metadata: {name: newer, creationTimestamp: "2026-01-01T11:59:59Z", labels: {spark.operator/spark-app-name: pi, spark-app-selector: r2}}
reconcile: {app: pi}
expect: {state: waiting, create: {metadata: {name: spark-pi-pg}}}
---
case: a holding group whose driver is gated stays held, for that reason
stored:
  - running_app: {}
  - driver: {spec: {schedulingGates: [{name: example.com/gate}]}}
  - group:
      metadata: {annotations: {spark-gang/held-since: "2026-01-01T11:59:29Z"}}
      spec: {minMember: 1000000, minResources: null}
reconcile: {app: pi}
expect: {state: gated, update: {metadata: {labels: {spark-gang/holding: gate}}, spec: untouched}, SchedulingGated: ... example.com/gate}
---
case: a later executor of a running client-mode job needs no write, though the cache has no other
stored:
  - group:
      metadata: {name: r1-podgroup, ownerReferences: null, annotations: {spark-gang/reserved-executors: "5"}}
      status: {phase: Running}
admit: {plain: {metadata: {labels: {spark-role: executor, spark-exec-id: "57"}, annotations: {scheduling.volcano.sh/queue-name: q}}}}
expect: {group: r1-podgroup}
---
case: a client-mode application's rerun outnumbers the executor that the last run left
stored: [app: {spec: {mode: client}}, group: {status: {phase: Completed, succeeded: 1}}]
admit: {new_driver: {metadata: {labels: {spark-role: executor}}}}
expect: {update: {spec: {minMember: 2}, status: {phase: Pending}}}
