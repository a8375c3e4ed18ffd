case: with no queues and no nodes to go by, everything is reserved
stored: [app: {}]
admit: {new_driver: {}}
expect:
  group: spark-pi-pg
  pod:
    metadata: {annotations: {scheduling.k8s.io/group-name: spark-pi-pg, volcano.sh/preemptable: "false"}}
    spec: {schedulerName: volcano}
  create: {spec: {queue: q, minMember: 1, minResources: {cpu: "5", memory: 5Gi}}}
---
case: a job that fits its queue exactly is not reduced
stored: [app: {}, queue: {spec: {capability: {cpu: 5, memory: 5Gi}}}]
admit: {new_driver: {}}
expect: {create: {spec: {minResources: {cpu: "5"}}}}
---
case: the scarcest resource decides how many executors fit
stored: [app: {}, queue: {spec: {capability: {cpu: 4, memory: 4095Mi}}}]
admit: {new_driver: {}}
expect:
  create: {spec: {minResources: {cpu: "3", memory: 3Gi}}}
  ReservationReduced: ... 2 of 4 executors
---
case: a grandparent's capability binds, and is the one that is named
stored:
  - app: {}
  - queue: {spec: {parent: team, capability: {cpu: 9}}}
  - queue: {metadata: {name: team}, spec: {parent: firm}}
  - queue: {metadata: {name: firm}, spec: {capability: {cpu: 3}}}
admit: {new_driver: {}}
expect:
  create: {spec: {minResources: {cpu: "3"}}}
  ReservationReduced: ... queue "firm" can give at most 3
---
case: what is guaranteed to others is taken off at every level, and the job's own line is not
stored:
  - app: {}
  - node: {}
  - queue: {spec: {parent: team, guarantee: {resource: {cpu: 1}}}}
  - queue: {metadata: {name: sibling}, spec: {parent: team, guarantee: {resource: {cpu: 2}}}}
  - queue: {metadata: {name: team}, spec: {guarantee: {resource: {cpu: 3}}}}
  - queue: {metadata: {name: uncle}, spec: {guarantee: {resource: {cpu: 4}}}}
  - queue: {metadata: {name: cousin}, spec: {parent: uncle, guarantee: {resource: {cpu: 4}}}}
admit: {new_driver: {}}
expect:
  create: {spec: {minResources: {cpu: "4"}}}
  ReservationReduced: ... the cluster can give at most 4
---
case: guarantees beyond the cluster leave nothing, so the job is left to the line
stored:
  - app: {}
  - node: {}
  - queue: {}
  - queue: {metadata: {name: greedy}, spec: {guarantee: {resource: {cpu: 8Ei}}}}
  - queue: {metadata: {name: greedier}, spec: {guarantee: {resource: {cpu: 8Ei}}}}
admit: {new_driver: {}}
expect:
  create: {metadata: {labels: {spark-gang/holding: line}}, spec: {minMember: 1000000, minResources: untouched}}
  ReservationReduced: ... at most 0
---
case: guarantees take nothing from a cluster of unknown size
stored: [app: {}, queue: {}, queue: {metadata: {name: greedy}, spec: {guarantee: {resource: {cpu: 8Ei}}}}]
admit: {new_driver: {}}
expect: {create: {spec: {minResources: {cpu: "5"}}}}
---
case: ancestors that are each other's parents still have an end
stored:
  - app: {}
  - queue: {spec: {parent: a}}
  - queue: {metadata: {name: a}, spec: {parent: b}}
  - queue: {metadata: {name: b}, spec: {parent: a, capability: {cpu: 4}}}
admit: {new_driver: {}}
expect:
  create: {spec: {minResources: {cpu: "4"}}}
  ReservationReduced: ... queue "b"
---
case: a queue that is its own parent is not a leaf
stored: [app: {}, queue: {spec: {parent: q}}]
admit: {new_driver: {}}
expect: {denial: ... is not a leaf queue}
---
case: cordoned and unready nodes do not count
stored:
  - app: {}
  - node: {status: {allocatable: {cpu: 3}}}
  - node: {metadata: {name: cordoned}, spec: {unschedulable: true}}
  - node: {metadata: {name: lost}, status: {conditions: [{type: Ready, status: Unknown}]}}
admit: {new_driver: {}}
expect:
  create: {spec: {minResources: {cpu: "3"}}}
  ReservationReduced: ... at most 3
---
case: executors that need a device that no node has are left out, so that the driver starts
stored:
  - running_app: {spec: {executor: {gpu: {name: example.com/gpu, quantity: 1}}}}
  - driver: {}
  - held_group: {}
  - node: {}
reconcile: {app: pi}
expect:
  update: {spec: {minMember: 1, minResources: {cpu: "1", memory: 1Gi, example.com/gpu: untouched}}}
  ReservationReduced: ... (cpu 1, example.com/gpu 1, memory 1Gi) that no present node can hold
---
case: so are executors that are larger than any one node, under elastic too
mode: elastic
stored:
  - running_app: {spec: {executor: {memory: 120g}}}
  - driver: {}
  - held_group: {metadata: {annotations: {spark-gang/reserved-mode: elastic}}}
  - node: {}
  - node: {metadata: {name: second}}
reconcile: {app: pi}
expect:
  update: {spec: {minMember: 1, minResources: {cpu: "1", memory: 1Gi, example.com/gpu: untouched}}}
  ReservationReduced: ... it runs once such a node is added
---
case: one node has to have all that an executor needs
stored:
  - running_app: {spec: {executor: {cores: 8, memory: 50g}}}
  - driver: {}
  - held_group: {}
  - node: {status: {allocatable: {cpu: 64, memory: 8Gi}}}
  - node: {metadata: {name: second}, status: {allocatable: {cpu: 4, memory: 900Gi}}}
reconcile: {app: pi}
expect:
  update: {spec: {minMember: 1, minResources: {cpu: "1", memory: 1Gi, example.com/gpu: untouched}}}
  ReservationReduced: ... that no present node can hold
---
case: a driver that fits no node reserves nothing
stored: [app: {spec: {driver: {cores: 12}}}, node: {}]
admit: {new_driver: {}}
expect:
  create: {metadata: {labels: {spark-gang/holding: line}}, spec: {minMember: 1000000, minResources: untouched}}
  ReservationReduced: ... has a driver (cpu 12, memory 1Gi) that no present node can hold
---
case: a node with room for the driver alone still starts it
stored: [running_app: {}, driver: {}, held_group: {}, node: {status: {allocatable: {cpu: 1500m}}}]
reconcile: {app: pi}
expect:
  update: {spec: {minMember: 1, minResources: {cpu: "1", memory: 1Gi, example.com/gpu: untouched}}}
  ReservationReduced: ... more can start as nodes are added
---
case: a queue that has a capability of zero for a device keeps the job waiting, whatever the nodes
stored:
  - app: {spec: {executor: {gpu: {name: example.com/gpu, quantity: 1}}}}
  - queue: {spec: {capability: {cpu: 10, example.com/gpu: 0}}}
  - node: {}
admit: {new_driver: {}}
expect:
  create: {metadata: {labels: {spark-gang/holding: line}}, spec: {minMember: 1000000, minResources: untouched}}
  TooLargeToRun: ... needs example.com/gpu 1, but queue "q" can give at most 0
---
case: Volcano reads a capability of zero cpu or memory as no limit
stored: [app: {}, queue: {spec: {capability: {cpu: 0, memory: 0}}}]
admit: {new_driver: {}}
expect: {create: {spec: {minResources: {cpu: "5"}}}}
---
case: a quota's keys in dictated resources are kept, and are held against no node
stored:
  - app: {spec: {batchSchedulerOptions: {resources: {cpu: 7, requests.cpu: 70, limits.memory: 1Ti, count/pods: 5, pods: 5}}}}
  - node: {}
admit: {new_driver: {}}
expect: {create: {spec: {minResources: {cpu: "7", requests.cpu: "70", count/pods: "5", memory: untouched}}}}
---
case: dynamic allocation with no minimum still reserves one executor
stored: [app: {spec: {executor: {instances: null}, dynamicAllocation: {enabled: true}}}]
admit: {new_driver: {}}
expect: {create: {spec: {minResources: {cpu: "2", memory: 2Gi}}}}
---
case: a job that does its work in the driver reserves no executor
stored: [app: {spec: {sparkConf: {spark.kubernetes.driver.master: "local[4]"}}}]
admit: {new_driver: {}}
expect: {create: {spec: {minResources: {cpu: "1", memory: 1Gi}}}}
---
case: the operator's --master beats spark.master, so such a job does have executors
stored: [app: {spec: {sparkConf: {spark.master: "local[4]"}}}]
admit: {new_driver: {}}
expect: {create: {spec: {minResources: {cpu: "5"}}}}
---
case: dictated resources that could never be enqueued give way to the pods' own size
stored: [app: {spec: {batchSchedulerOptions: {resources: {cpu: 50}}}}, node: {}]
admit: {new_driver: {}}
expect:
  create: {spec: {minResources: {cpu: "5", memory: 5Gi}}}
  ReservationReduced: ... needs cpu 50
---
case: a sum stops at the largest quantity instead of wrapping round
stored: [app: {spec: {executor: {instances: 2147483647, cores: 2147483647, memory: 1p}}}]
admit: {new_driver: {}}
expect:
  create: {spec: {minResources: {cpu: "4611686014132420610", memory: "9223372036854775807"}}}
---
case: a huge sum with thousandths is recognised when it is read back
stored:
  - app: {spec: {driver: {coreRequest: 1m}, executor: {instances: 2147483647, cores: 2147483647}}}
admit: {new_driver: {}}
expect: {create: {spec: {minResources: {cpu: 4611686014132420609001m}}}}
---
case: the largest job is cut down to a small cluster
stored: [app: {spec: {executor: {instances: 2147483647}}}, node: {}]
admit: {new_driver: {}}
expect:
  create: {spec: {minResources: {cpu: "10", memory: 10Gi}}}
  ReservationReduced: ... 9 of 2147483647 executors
