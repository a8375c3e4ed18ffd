case: an application's group takes the priority class of its driver
stored: [app: {spec: {driver: {priorityClassName: urgent}}}]
admit: {new_driver: {}}
expect: {create: {spec: {priorityClassName: urgent}}}
---
case: unless batchSchedulerOptions has one
stored: [app: {spec: {driver: {priorityClassName: urgent}, batchSchedulerOptions: {priorityClassName: low}}}]
admit: {new_driver: {}}
expect: {create: {spec: {priorityClassName: low}}}
---
case: a class that only the stored driver shows is added, even once it runs
stored: [running_app: {}, bound_driver: {spec: {priorityClassName: urgent}}, group: {}]
reconcile: {app: pi}
expect: {update: {spec: {priorityClassName: urgent}, status: untouched}}
---
case: topology, cooldown and budget are carried over, and the driver's protection is not
stored:
  - running_app: {}
  - driver:
      metadata:
        annotations:
          volcano.sh/network-topology-mode: Soft
          volcano.sh/network-topology-highest-tier: "2"
          volcano.sh/cooldown-time: 600s
          volcano.sh/jdb-min-available: "2"
          volcano.sh/preemptable: "false"
  - group: {}
reconcile: {app: pi}
expect:
  update:
    metadata:
      annotations: {volcano.sh/cooldown-time: 600s, volcano.sh/jdb-min-available: "2", volcano.sh/preemptable: untouched}
    spec: {networkTopology: {mode: soft, highestTierAllowed: 2}}
---
case: the executors' protection is not the group's either
stored: [app: {spec: {executor: {annotations: {volcano.sh/preemptable: "false", volcano.sh/cooldown-time: 9s}}}}]
admit: {new_driver: {}}
expect: {create: {metadata: {annotations: {volcano.sh/cooldown-time: 9s, volcano.sh/preemptable: untouched}}}}
---
case: a tier alone means a hard limit, and the application can give it before any pod exists
stored: [app: {spec: {executor: {annotations: {volcano.sh/network-topology-highest-tier: "1"}}}}]
admit: {new_driver: {}}
expect: {create: {spec: {networkTopology: {mode: hard, highestTierAllowed: 1}}}}
---
case: a pod that is not stored yet is not believed
stored: [app: {}]
admit: {new_driver: {metadata: {annotations: {volcano.sh/network-topology-mode: hard}}, spec: {priorityClassName: urgent}}}
expect: {create: {spec: {networkTopology: untouched, priorityClassName: untouched}}}
---
case: a new run drops what the last one carried over, and leaves what a person added
stored:
  - app: {}
  - group:
      metadata:
        annotations:
          spark-gang/pod-settings: '{"volcano.sh/network-topology-mode":"hard"}'
          volcano.sh/cooldown-time: 1m
admit: {new_driver: {}}
expect:
  update:
    metadata: {annotations: {spark-gang/pod-settings: null, volcano.sh/cooldown-time: untouched}}
    spec: {networkTopology: null}
---
case: a running job keeps what its executors asked for while it has none
stored:
  - running_app: {}
  - bound_driver: {}
  - group: {metadata: {annotations: {spark-gang/pod-settings: '{"volcano.sh/cooldown-time":"1m"}'}}}
reconcile: {app: pi}
expect: {}
---
case: a topology that only the executors show comes too late for a driver that is already placed
stored:
  - running_app: {}
  - bound_driver: {}
  - executor: {metadata: {annotations: {volcano.sh/network-topology-mode: hard}}}
  - group: {}
reconcile: {app: pi}
expect: {}
