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
case: a driver that has been refused for a while asks for one executor, and then for nothing
stored:
  - coscheduled_app: {}
  - coscheduled_driver: {status: {conditions: [{reason: Unschedulable}]}}
  - coscheduling_group: {}
unchanged for: 3
reconcile: {app: pi, scheduler: coscheduling}
expect: {update: {spec: {minResources: {cpu: "2"}}}, ReservationReduced: ... 1 of 4}
then: {update: {spec: {minResources: null}}, ReservationReduced: ... 0 of 4}
---
case: the group goes with its job
stored: [coscheduled_app: {status: {applicationState: {state: COMPLETED}}}, coscheduling_group: {}]
reconcile: {app: pi, scheduler: coscheduling}
expect: {state: ended, delete: {}}
