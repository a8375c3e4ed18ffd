case: a required topology reaches the pod set
stored:
  - topology_flavor: {}
  - kueue_app:
      spec:
        executor:
          annotations:
            kueue.x-k8s.io/podset-required-topology: rack
            kueue.x-k8s.io/podset-slice-required-topology: host
            kueue.x-k8s.io/podset-slice-size: "2"
  - gated_driver: {metadata: {annotations: {kueue.x-k8s.io/podset-preferred-topology: rack}}}
expect:
  writes:
    - create pi-driver:
        spec:
          podSets:
            driver: {topologyRequest: {preferred: rack}}
            executor: {topologyRequest: {required: rack, podSetSliceRequiredTopology: host, podSetSliceSize: 2}}
---
case: where no flavor has one, the job runs without it, as under Kueue alone
stored:
  - kueue_app: {spec: {executor: {annotations: {kueue.x-k8s.io/podset-required-topology: rack}}}}
  - gated_driver: {}
expect:
  writes: [create pi-driver: {spec: {podSets: {executor: {topologyRequest: untouched}}}}]
  TopologyIgnored: ... has no flavor with a topology
---
case: an executor keeps Kueue's gate and gets its marks, so that Kueue pins it and counts it once
stored:
  - topology_flavor: {}
  - running_driver: {}
  - on_nodes: {}
  - gated: {each: [1], spec: {schedulingGates: {kueue.x-k8s.io/topology: {}}}}
expect:
  writes:
    - let_go pi-exec-1:
        metadata:
          labels: {kueue.x-k8s.io/podset: executor}
          annotations: {kueue.x-k8s.io/workload: pi-driver-971bb9ff, kueue.x-k8s.io/podset-unconstrained-topology: "true"}
        spec: {schedulingGates: [{name: kueue.x-k8s.io/topology}]}
---
case: where Kueue assigned no nodes, nobody else would lift that gate
stored: [running_driver: {}, ready: {}, gated: {each: [1], spec: {schedulingGates: {kueue.x-k8s.io/topology: {}}}}]
expect: {writes: [let_go pi-exec-1: {spec: {schedulingGates: []}}]}
---
case: places that go back free their nodes, and those in use keep theirs
stored: [running_driver: {metadata: {annotations: {spark-gang/admitted-executors: "3"}}}, on_nodes: {}, pinned: {each: [3, 4]}]
expect:
  writes:
    - update pi-driver:
        status:
          reclaimablePods: [{name: executor, count: 1}]
          admission:
            podSetAssignments:
              driver: {count: 1}
              executor:
                count: 4
                topologyAssignment:
                  levels: [rack, host]
                  slices:
                    - domainCount: 3
                      podCounts: {individual: [1, 1, 1]}
                      valuesPerLevel: [{individual: {roots: [a, a, a]}}, {individual: {roots: [node-1, node-3, node-4]}}]
---
case: with no place left there is no assignment
stored: [running_driver: {metadata: {annotations: {spark-gang/admitted-executors: "0"}}}, on_nodes: {}]
expect:
  writes: [update pi-driver: {status: {admission: {podSetAssignments: {executor: {topologyAssignment: untouched}}}}}]
---
case: the loss of an empty node costs the places with no running pod, and not the job
stored:
  - running_driver: {}
  - pinned: {each: [2]}
  - pinned: {each: [3], spec: {nodeName: null}, status: {phase: Pending}}
  - on_nodes: {status: {conditions: {Evicted: {status: "True", reason: NodeFailures}}}}
expect: {writes: [note pi-driver: {metadata: {annotations: {spark-gang/admitted-executors: "1"}}}]}
then:
  - writes: [evict pi-exec-3]
  - writes:
      - update pi-driver:
          status:
            conditions: {Evicted: {status: "False"}}
            admission:
              podSetAssignments:
                executor:
                  topologyAssignment:
                    slices:
                      - domainCount: 1
                        podCounts: {individual: [1]}
                        valuesPerLevel: [{individual: {roots: [a]}}, {individual: {roots: [node-2]}}]
    Evicted: ... 3 executors
---
case: later executors stay in the domain that the job requires
stored:
  - topology_flavor: {}
  - node: {metadata: {labels: {rack: a}}}
  - running_driver: {}
  - on_nodes: {}
  - pinned: {each: [1, 2, 3, 4]}
  - gated: {each: [5], metadata: {annotations: {kueue.x-k8s.io/podset-required-topology: rack}}}
expect:
  writes: [create pi-exec-5: {spec: {podSets: {executor: {topologyRequest: {required: rack}, template: {spec: {nodeSelector: {rack: a}}}}}}}]
---
case: and wait until a node shows which that is
stored:
  - running_driver: {}
  - on_nodes: {}
  - pinned: {each: [1, 2, 3, 4], spec: {nodeName: null}, status: {phase: Pending}}
  - gated: {each: [5], metadata: {annotations: {kueue.x-k8s.io/podset-required-topology: rack}}}
expect: {}
---
case: so do those that come together with the first, which are only now let go
stored:
  - topology_flavor: {}
  - node: {metadata: {labels: {rack: a}}}
  - running_driver: {metadata: {annotations: {spark-gang/admitted-executors: "1"}}}
  - on_nodes:
      spec: {podSets: {executor: {topologyRequest: {required: rack}}}}
      status: {admission: {podSetAssignments: {executor: {count: 1}}}}
  - gated: {each: [1, 2], metadata: {annotations: {kueue.x-k8s.io/podset-required-topology: rack}}}
expect: {writes: [let_go pi-exec-1]}
then:
  - after: {Pod pi-exec-1: {spec: {nodeName: node}}}
    writes: [create pi-exec-2: {spec: {podSets: {executor: {template: {spec: {nodeSelector: {rack: a}}}}}}}]
---
case: a driver that is pinned to the lost node could never start, so it goes as under Kueue alone
stored:
  - running_driver:
      metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: "true"}}
      spec: {nodeName: null, nodeSelector: {kubernetes.io/hostname: node-9}}
      status: {phase: Pending}
  - on_nodes:
      status:
        conditions:
          Evicted: {status: "True", reason: NodeFailures, message: "Workload was evicted as there was no replacement for unhealthy node(s): node-9"}
expect: {writes: [evict pi-driver], Evicted: ... Kueue evicted SparkApplication default/pi}
then: [writes: [delete pi-driver]]
---
case: one that is pinned to another node stays
stored:
  - running_driver:
      metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: "true"}}
      spec: {nodeName: null, nodeSelector: {kubernetes.io/hostname: node-9}}
      status: {phase: Pending}
  - on_nodes:
      status:
        conditions:
          Evicted: {status: "True", reason: NodeFailures, message: "Workload was evicted as there was no replacement for unhealthy node(s): node-90"}
expect: {writes: [note pi-driver]}
then: [{writes: [update pi-driver], Evicted: ... 4 executors}]
