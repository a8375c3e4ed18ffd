case: the executors of a server that started without us stay in their run's group
stored:
  - connect: {}
  - server: {metadata: {annotations: null}}
admit: {connect_executor: {}}
expect: {group: r1-podgroup, create: {}}
---
case: those of a server in its application's group join it
stored: [connect: {}, server: {}]
admit: {connect_executor: {}}
expect: {group: spark-pi-connect}
---
case: Spark's group is left alone until Spark has applied it for the second time
stored:
  - queue: {}
  - sparks_group: {spec: {queue: default}}
  - feature_step_driver: {metadata: {creationTimestamp: "2026-01-01T11:59:59Z"}}
reconcile: {run: spark-0123456789abcdef0123456789abcdef}
expect: {again: "2026-01-01T12:00:04Z"}
---
case: a template's size is kept in the queue that the driver asks for
stored: [queue: {}, sparks_group: {spec: {queue: default}}, feature_step_driver: {}]
reconcile: {run: spark-0123456789abcdef0123456789abcdef}
expect: {update: {spec: {queue: q, minResources: untouched}, metadata: {labels: untouched}}}
---
case: unless that queue could never hold it
stored:
  - queue: {spec: {capability: {cpu: 2}}}
  - sparks_group: {spec: {queue: default}}
  - feature_step_driver: {}
reconcile: {run: spark-0123456789abcdef0123456789abcdef}
expect: {update: {spec: {queue: q, minResources: {cpu: "2"}}}, ExecutorsUnknown: ... one executor}
---
case: a guessed executor that the queue could not hold is left out
stored: [queue: {spec: {capability: {cpu: 1}}}, plain_driver: {}]
reconcile: {run: r1}
expect: {create: {spec: {minResources: {cpu: "1"}}}, ExecutorsUnknown: ... one executor}
---
case: a hint cannot name what no pod could request
stored:
  - queue: {}
  - plain_driver: {metadata: {annotations: {spark-gang/executor-memory: 1Gi, spark-gang/executor-resources: a b=1}}}
reconcile: {run: r1}
expect: {create: {spec: {minResources: {a b: untouched}}}, InvalidHint: ... NAME=QUANTITY}
