# Groups as releases 0.1.0 and 0.2.0 stored them.
case: a running group is not written to merely for its old notes
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - running_auto_group: {metadata: {annotations: {spark-gang/minimum: '{"cpu":"2"}', spark-gang/unused-since: "2026-01-01T11:00:00Z"}}}
reconcile: {app: pi}
expect: {}
---
case: one that was stepped down keeps its size
stored:
  - running_app: {}
  - bound_driver: {}
  - group:
      metadata: {annotations: {spark-gang/reserved-executors: "2", spark-gang/reduced-to: fewer-executors}}
      spec: {minResources: {cpu: 3, memory: 3Gi}}
reconcile: {app: pi}
expect: {}
---
case: so does one that lent part of its reservation
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - running_auto_group:
      metadata: {annotations: {spark-gang/gives-way: to-share, spark-gang/whole: '{"cpu":"5","memory":"5Gi"}'}}
      spec: {minResources: {cpu: 3}}
reconcile: {app: pi}
expect: {}
---
case: and one that reserves nothing for an autoscaler's sake
mode: auto
stored:
  - running_app: {}
  - bound_driver: {}
  - running_auto_group: {metadata: {annotations: {spark-gang/gives-way: to-nodes}}, spec: {minResources: null}}
reconcile: {app: pi}
expect: {}
---
case: one that waited in the old line waits in the new
mode: auto
stored:
  - running_app: {}
  - young_driver: {}
  - small_queue: {}
  - other_job: {}
  - auto_group:
      metadata: {annotations: {spark-gang/gives-way: in-line, spark-gang/gated: "true", spark-gang/whole: '{"cpu":"5"}'}}
      spec: {minMember: 1000000, minResources: null}
reconcile: {app: pi}
expect: {}
---
case: and loses its old notes as it is let go
mode: auto
stored:
  - running_app: {}
  - driver: {}
  - small_queue: {}
  - other_job: {}
  - auto_group:
      metadata: {annotations: {spark-gang/gives-way: in-line, spark-gang/gated: "true", spark-gang/whole: '{"cpu":"5"}'}}
      spec: {minMember: 1000000, minResources: null}
reconcile: {app: pi}
expect:
  update:
    metadata:
      annotations:
        {spark-gang/gives-way: null, spark-gang/gated: null, spark-gang/whole: null, spark-gang/reserved-executors: "2"}
    spec: {minMember: 1, minResources: {cpu: "3"}}
  ReservationReduced: ... 2 of 4
---
case: one that was held for a gate is sized once that is lifted
stored:
  - running_app: {}
  - driver: {}
  - group:
      metadata: {annotations: {spark-gang/gated: "true", spark-gang/reserved-mode: null}}
      spec: {minMember: 1000000, minResources: null}
reconcile: {app: pi}
expect:
  update: {metadata: {annotations: {spark-gang/gated: null}}, spec: {minMember: 1, minResources: {cpu: "5"}}, status: {phase: Pending}}
---
case: a waiting one that there is no room for joins the line
mode: auto
stored:
  - running_app: {}
  - young_driver: {}
  - small_queue: {}
  - other_job: {}
  - refused_auto_group: {metadata: {annotations: {spark-gang/first-since: "2026-01-01T11:59:55Z"}}}
reconcile: {app: pi}
expect: {update: {metadata: {labels: {spark-gang/holding: line}, annotations: {spark-gang/first-since: null}}}}
