case: a driver gets a label and a group with no queue, and no protection
stored: [coscheduled_app: {}]
admit: {new_driver: {}}
expect:
  pod: {metadata: {labels: {scheduling.x-k8s.io/pod-group: pi-pg}, annotations: untouched}, spec: {schedulerName: coscheduling}}
  create: {spec: {queue: untouched, minMember: 1, minResources: {cpu: "5"}}, status: untouched}
---
case: a waiting group that grows is not sent anywhere, since there is no enqueue
stored: [coscheduled_app: {spec: {executor: {instances: 6}}}, coscheduled_driver: {}, coscheduling_group: {}]
reconcile: {app: pi, scheduler: coscheduling}
expect: {state: waiting, update: {spec: {minResources: {cpu: "7"}}, status: untouched}}
---
case: a running group stops checking for room, and keeps its notes
stored: [coscheduled_app: {}, coscheduled_driver: {spec: {nodeName: node}}, coscheduling_group: {}]
reconcile: {app: pi, scheduler: coscheduling}
expect: {state: running, update: {metadata: {annotations: untouched}, spec: {minResources: null}}}
---
case: a refusal may be stale, so the plugin is asked again before the job asks for less
stored: [coscheduled_app: {}, refused_driver: {}, coscheduling_group: {}]
unchanged for: 3
reconcile: {app: pi, scheduler: coscheduling}
expect: {update: {metadata: {annotations: {spark-gang/asked-again: "true"}}, spec: untouched}}
then:
  update: {metadata: {annotations: {spark-gang/asked-again: null}}, spec: {minResources: {cpu: "2"}}}
  ReservationReduced: ... 1 of 4
---
case: asking again restarts the wait for an answer
stored: [coscheduled_app: {}, refused_driver: {}, asked_group: {}]
unchanged for: 2
reconcile: {app: pi, scheduler: coscheduling}
expect: {state: waiting}
---
case: a driver that is refused with one executor asks for nothing, and then asks again
stored:
  - coscheduled_app: {}
  - refused_driver: {}
  - asked_group:
      metadata: {annotations: {spark-gang/reserved-executors: "1", spark-gang/reduced-for: start}}
      spec: {minResources: {cpu: "2", memory: 2Gi}}
unchanged for: 3
reconcile: {app: pi, scheduler: coscheduling}
expect: {update: {spec: {minResources: null}}, ReservationReduced: ... 0 of 4}
then: {update: {metadata: {annotations: {spark-gang/asked-again: "true"}}, spec: untouched}}
---
case: a job that has to wait for room will ask again when there is some
stored:
  - node: {}
  - coscheduled_app: {}
  - refused_driver: {}
  - asked_group: {}
  - rival_driver: {spec: {containers: [{resources: {requests: {cpu: 7}}}]}}
  - rival_group: {}
unchanged for: 3
reconcile: {app: pi, scheduler: coscheduling}
expect: {update: {metadata: {annotations: {spark-gang/asked-again: null}}, spec: untouched}}
---
case: a job that insists on its size is not left with an old refusal
stored:
  - coscheduled_app: {}
  - refused_driver: {}
  - asked_group: {}
  - rival_group: {}
  - rival_driver: {}
unchanged for: 10
reconcile: {app: pi, scheduler: coscheduling}
expect: {update: {metadata: {annotations: {spark-gang/asked-again: null}}, spec: untouched}}
then: {update: {metadata: {annotations: {spark-gang/asked-again: "true"}}, spec: untouched}}
---
case: a job that has waited for an hour asks less often
stored:
  - coscheduled_app: {}
  - refused_driver: {}
  - asked_group: {metadata: {creationTimestamp: "2026-01-01T11:00:00Z"}}
  - rival_group: {}
  - rival_driver: {}
unchanged for: 10
reconcile: {app: pi, scheduler: coscheduling}
expect: {again: "2026-01-01T12:02:50Z"}
---
case: a bound driver needs no asking
stored: [coscheduled_app: {}, coscheduled_driver: {spec: {nodeName: node}}, asked_group: {}]
reconcile: {app: pi, scheduler: coscheduling}
expect: {update: {metadata: {annotations: {spark-gang/asked-again: null}}, spec: {minResources: null}}}
---
case: the group goes with its job
stored: [coscheduled_app: {status: {applicationState: {state: COMPLETED}}}, coscheduling_group: {}]
reconcile: {app: pi, scheduler: coscheduling}
expect: {state: ended, delete: {}}
