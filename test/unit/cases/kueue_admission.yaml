case: a driver gets our gate in place of Kueue's marks
admit: {marked_driver: {}}
expect:
  pod:
    metadata: {labels: {spark-gang/gated-job: r1, kueue.x-k8s.io/managed: null}, finalizers: []}
    spec: {schedulingGates: [{name: spark-gang/kueue}]}
---
case: it keeps the gate for topology if a flavor has one, since none can be added later
stored: [topology_flavor: {}]
admit: {marked_driver: {}}
expect: {pod: {spec: {schedulingGates: [{name: spark-gang/kueue}, {name: kueue.x-k8s.io/topology}]}}}
---
case: an executor follows its driver, and cannot name a Workload itself
stored: [running_driver: {}]
admit: {gated: {metadata: {annotations: {kueue.x-k8s.io/workload: mine}}, spec: {schedulingGates: null}}}
expect:
  pod:
    metadata: {annotations: {kueue.x-k8s.io/workload: null}}
    spec: {schedulingGates: [{name: spark-gang/kueue}]}
---
case: a LocalQueue on hold denies no driver
stored: [local_queue: {spec: {stopPolicy: Hold}}]
admit: {marked_driver: {}}
expect: {pod: {spec: {schedulingGates: [{name: spark-gang/kueue}]}}}
---
case: a missing LocalQueue does
stored: [kueue_app: {metadata: {labels: {kueue.x-k8s.io/queue-name: nowhere}}}]
admit: {marked_driver: {}}
expect: {denial: '... LocalQueue "nowhere" of SparkApplication default/pi does not exist'}
---
case: and so does a missing WorkloadPriorityClass
stored: [workload_class: {}]
admit: {marked_driver: {metadata: {labels: {kueue.x-k8s.io/priority-class: tin}}}}
expect: {denial: '... WorkloadPriorityClass "tin"'}
---
case: a pod of a pod group is Kueue's own
admit: {marked_driver: {metadata: {labels: {kueue.x-k8s.io/pod-group-name: mine}}}}
expect: {pod: {spec: untouched}}
---
case: so is one whose application has someone else's Workload
stored: [rival: {metadata: {ownerReferences: [{kind: SparkApplication, uid: app-1}]}}]
admit: {marked_driver: {}}
expect: {pod: {spec: untouched}}
---
case: a ClusterQueue of MultiKueue is left to Kueue
stored: [checked_queue: {}, admission_check: {spec: {controllerName: kueue.x-k8s.io/multikueue}}]
admit: {marked_driver: {}}
expect: {pod: {spec: untouched}}
---
case: and the job is told that its executors are not counted
stored:
  - checked_queue: {}
  - admission_check: {spec: {controllerName: kueue.x-k8s.io/multikueue}}
  - marked_driver: {metadata: {uid: driver-1}}
expect: {ExecutorsNotCounted: '... ClusterQueue "pool" sends its jobs to other clusters with MultiKueue'}
---
case: any other admission check is no reason to stand aside
stored: [checked_queue: {}, admission_check: {}]
admit: {marked_driver: {}}
expect: {pod: {spec: {schedulingGates: [{name: spark-gang/kueue}]}}}
---
case: a notebook's executors take its queue, since Kueue gives them none
stored:
  - marked_driver:
      metadata:
        name: notebook
        uid: notebook-1
        labels: {spark-role: null, spark-app-selector: null, sparkoperator.k8s.io/app-name: null}
admit:
  client_gated:
    metadata:
      labels: {kueue.x-k8s.io/queue-name: null, spark-gang/gated-job: null}
      ownerReferences: [{kind: Pod, name: notebook, uid: notebook-1}]
    spec: {schedulingGates: null}
expect:
  pod:
    metadata: {labels: {kueue.x-k8s.io/queue-name: team, spark-gang/gated-job: r1}}
    spec: {schedulingGates: [{name: spark-gang/kueue}]}
---
case: explain shows the Workload, and warns of nothing that Kueue would admit
stored: [namespace: {}]
command: explain
expect: {workload: {queueName: team, podSets: {driver: {count: 1}, executor: {count: 4}}}}
---
case: it warns of a namespace that is not selected
stored: [namespace: {}, cluster_queue: {spec: {namespaceSelector: {matchLabels: {team: web}}}}]
command: explain
expect: {Inadmissible: '... ClusterQueue "pool" admits no job of namespace default'}
---
case: also by an expression
stored:
  - namespace: {}
  - cluster_queue: {spec: {namespaceSelector: {matchExpressions: [{key: team, operator: NotIn, values: [data]}]}}}
command: explain
expect: {Inadmissible: ... admits no job of namespace default}
---
case: and of a ClusterQueue with no selector, which selects nothing
stored: [namespace: {}, cluster_queue: {spec: {namespaceSelector: null}}]
command: explain
expect: {Inadmissible: ... admits no job of namespace default}
---
case: but not of one that is selected
stored:
  - namespace: {}
  - cluster_queue:
      spec:
        namespaceSelector:
          matchLabels: {team: data}
          matchExpressions: [{key: team, operator: Exists}, {key: old, operator: DoesNotExist}]
command: explain
expect: {}
---
case: it warns of a resource that is not covered
stored: [kueue_app: {spec: {executor: {gpu: {name: example.com/gpu, quantity: 1}}}}]
command: explain
expect: {Inadmissible: "... has no quota for example.com/gpu, which is requested by the executors"}
---
case: and of executors that suit no flavor
stored: [flavor: {spec: {nodeLabels: {pool: a}}}, kueue_app: {spec: {executor: {nodeSelector: {pool: b}}}}]
command: explain
expect: {Inadmissible: ... suits the node selector of the executors}
---
case: and of a ClusterQueue that is left to Kueue
stored: [cluster_queue: {spec: {concurrentAdmissionPolicy: {migration: {mode: TryPreferredFlavors}}}}]
command: explain
expect: {workload: untouched, ExecutorsNotCounted: ... has a concurrentAdmissionPolicy}
---
case: hand-back lifts both gates, and then deletes every Workload
stored:
  - running_driver: {}
  - ready: {}
  - waiting_batch: {}
  - gated: {each: [5], spec: {schedulingGates: [{name: spark-gang/kueue}, {name: kueue.x-k8s.io/topology}]}}
command: hand-back
expect: {writes: [{let_go pi-exec-5: {spec: {schedulingGates: []}}}, delete pi-exec-5, delete pi-driver]}
