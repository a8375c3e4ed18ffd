case: a job asks for all of itself, in pod sets that are valid templates for a ProvisioningRequest
stored: [gated_driver: {}]
expect:
  writes:
    - create pi-driver:
        metadata: {name: pi-driver-971bb9ff, annotations: {spark-gang/gated-driver: driver-1}}
        spec:
          queueName: team
          priority: 0
          podSets:
            driver: {count: 1, template: {spec: {containers: {spark-kubernetes-driver: {image: "spark:4"}}}}}
            executor:
              count: 4
              minCount: untouched
              template:
                spec:
                  containers:
                    spark-kubernetes-executor:
                      image: "spark:4"
                      resources: {requests: {cpu: "1", memory: 1Gi}, limits: {cpu: "1", memory: 1Gi}}
---
case: a sidecar stays a container of its own, which a LimitRange's maximum allows
stored:
  - kueue_app: {spec: {executor: {sidecars: [{name: logs, image: logs, resources: {requests: {cpu: 1}}}]}}}
  - gated_driver: {}
expect:
  writes:
    - create pi-driver:
        spec:
          podSets:
            executor:
              template:
                spec:
                  containers:
                    spark-kubernetes-executor: {resources: {requests: {cpu: "1"}}}
                    logs: {resources: {requests: {cpu: "1"}}}
---
case: a sidecar that was injected into the driver is expected in the executors
stored: [gated_driver: {spec: {containers: {proxy: {image: proxy, resources: {requests: {cpu: 100m}}}}}}]
expect:
  writes:
    - create pi-driver:
        spec: {podSets: {executor: {count: 4, template: {spec: {containers: {proxy: {resources: {requests: {cpu: 100m}}}}}}}}}
---
case: executors whose toleration cannot be foreseen do not keep the driver from a tainted flavor
stored: [tainted_flavor: {}, hinted_driver: {spec: {tolerations: [{key: spot, operator: Exists}]}}]
expect:
  writes: [create pi-driver: {spec: {podSets: {executor: {count: 4, template: {spec: {tolerations: [{operator: Exists}]}}}}}}]
---
case: Kueue's controls reach the Workload, but none that would raise its priority
stored:
  - gated_driver:
      metadata:
        labels: {kueue.x-k8s.io/max-exec-time-seconds: "60"}
        annotations:
          kueue.x-k8s.io/admission-gated-by: example.com/budget
          provreq.kueue.x-k8s.io/maxRunDurationSeconds: "600"
          kueue.x-k8s.io/priority-boost: "9"
expect:
  writes:
    - create pi-driver:
        metadata:
          annotations:
            kueue.x-k8s.io/admission-gated-by: example.com/budget
            provreq.kueue.x-k8s.io/maxRunDurationSeconds: "600"
            kueue.x-k8s.io/priority-boost: untouched
        spec: {maximumExecutionTimeSeconds: 60}
then:
  - status: {state: Waiting, cause: gated}
  - after: {Pod pi-driver: {metadata: {annotations: {kueue.x-k8s.io/admission-gated-by: null}}}}
    writes: [update pi-driver: {metadata: {annotations: {kueue.x-k8s.io/admission-gated-by: null}}}]
---
case: resource claims reach its pod set
stored: [gated_driver: {spec: {resourceClaims: [{name: gpu, resourceClaimTemplateName: one-gpu}]}}]
expect:
  writes: [create pi-driver: {spec: {podSets: {driver: {template: {spec: {resourceClaims: {gpu: {resourceClaimTemplateName: one-gpu}}}}}}}}]
---
case: a WorkloadPriorityClass gives the priority
stored: [workload_class: {}, gated_driver: {metadata: {labels: {kueue.x-k8s.io/priority-class: gold}}}]
expect: {writes: [create pi-driver: {spec: {priority: 500, priorityClassRef: {kind: WorkloadPriorityClass, name: gold}}}]}
---
case: a job that is larger than its ClusterQueue asks for what fits
stored: [kueue_app: {spec: {executor: {instances: 20}}}, gated_driver: {}]
expect:
  writes: [create pi-driver: {spec: {podSets: {executor: {count: 9}}}}]
  ReservationReduced: ... reserves 9 of 20 executors, because ClusterQueue "pool" can give at most cpu 10
---
case: unless it may borrow
stored: [cluster_queue: {spec: {cohortName: all}}, kueue_app: {spec: {executor: {instances: 20}}}, gated_driver: {}]
expect: {writes: [create pi-driver: {spec: {podSets: {executor: {count: 20}}}}]}
---
case: a Workload that waits follows its application
stored: [gated_driver: {}]
expect: {writes: [create pi-driver]}
then:
  - after: {SparkApplication pi: {spec: {executor: {instances: 2}}}}
    writes: [update pi-driver: {spec: {podSets: {executor: {count: 2}}}}]
---
case: a job behind another's gate asks for nothing
stored: [gated_driver: {spec: {schedulingGates: {example.com/data: {}}}}]
expect: {SchedulingGated: ... waits behind scheduling gate example.com/data}
---
case: client mode asks for its executors alone
stored: [client_gated: {each: [1]}]
expect: {writes: [create spark-executors: {spec: {podSets: {driver: untouched, executor: {count: 2}}}}]}
---
case: a job that another Spark job keeps out waits whole
stored: [busy_queue: {}, neighbour: {}, gated_driver: {}]
kueue says: "couldn't assign flavors to pod set executor: insufficient unused quota for cpu in flavor plain, 3 more needed"
expect: {status: {state: Waiting, cause: queue-full}}
---
case: until max-wait has passed
stored: [busy_queue: {}, neighbour: {}, overdue_driver: {}]
kueue says: "couldn't assign flavors to pod set executor: insufficient unused quota for cpu in flavor plain, 3 more needed"
expect: {writes: [update pi-driver: {spec: {podSets: {executor: {count: 4, minCount: 1}}}}]}
---
case: it does not wait for workloads that may never end
stored: [busy_queue: {}, gated_driver: {}]
kueue says: "couldn't assign flavors to pod set executor: insufficient unused quota for cpu in flavor plain, 3 more needed"
expect: {writes: [update pi-driver: {spec: {podSets: {executor: {minCount: 1}}}}]}
---
case: an idle ClusterQueue is no reason to shrink while a job holds quota in its cohort
stored:
  - cluster_queue: {spec: {cohortName: all}}
  - busy_queue: {metadata: {name: other}, spec: {cohortName: all}}
  - neighbour: {status: {admission: {clusterQueue: other}}}
  - gated_driver: {}
unchanged for: 10
kueue says: "couldn't assign flavors to pod set executor: insufficient unused quota for cpu in flavor plain, 3 more needed"
expect: {}
---
case: least of all in mode full, however long that lasts
mode: full
stored:
  - cluster_queue: {spec: {cohortName: all}}
  - busy_queue: {metadata: {name: other}, spec: {cohortName: all}}
  - overdue_driver: {}
unchanged for: 600
kueue says: "couldn't assign flavors to pod set executor: insufficient unused quota for cpu in flavor plain, 3 more needed"
expect: {}
---
case: a full job that its idle cohort cannot hold shrinks, though one that is never admitted is ahead
mode: full
stored:
  - cluster_queue: {spec: {cohortName: all}}
  - neighbour:
      metadata: {creationTimestamp: "2026-01-01T11:00:00Z"}
      spec: {priority: 9}
      status:
        admission: null
        conditions:
          - {type: QuotaReserved, status: "False", message: "couldn't assign flavors to pod set driver: resource example.com/gpu unavailable in ClusterQueue"}
  - gated_driver: {}
unchanged for: 3
kueue says: "couldn't assign flavors to pod set executor: insufficient quota for cpu in flavor plain, previously considered podsets requests (1) + current podset request (4) > maximum capacity (3)"
expect: {writes: [update pi-driver: {spec: {podSets: {executor: {minCount: 1}}}}]}
---
case: but not before the quota has had time to settle
mode: full
stored: [cluster_queue: {spec: {cohortName: all}}, gated_driver: {}]
unchanged for: 2
kueue says: "couldn't assign flavors to pod set executor: insufficient quota for cpu in flavor plain, previously considered podsets requests (1) + current podset request (4) > maximum capacity (3)"
expect: {}
---
case: nor when Kueue's answer is not about its size
mode: full
stored: [gated_driver: {}]
unchanged for: 600
kueue says: waiting for all admitted workloads to be in PodsReady condition
expect: {}
---
case: as when its queue is on hold
mode: full
stored: [local_queue: {spec: {stopPolicy: Hold}}, gated_driver: {}]
unchanged for: 600
kueue says: LocalQueue team is inactive
expect: {}
---
case: a full job that its idle nodes cannot hold shrinks
mode: full
stored: [topology_flavor: {}, gated_driver: {}]
unchanged for: 3
kueue says: "couldn't assign flavors to pod set executor: topology \"racks\" allows to fit only 2 out of 4 pod(s)"
expect: {writes: [update pi-driver: {spec: {podSets: {executor: {minCount: 1}}}}]}
---
case: a job that could never fit whole does not wait for the others' end
stored: [busy_queue: {spec: {cohortName: all}}, neighbour: {}, gated_driver: {}]
kueue says: "couldn't assign flavors to pod set executor: insufficient quota for cpu in flavor plain, previously considered podsets requests (1) + current podset request (4) > maximum capacity (3)"
expect: {writes: [update pi-driver: {spec: {podSets: {executor: {minCount: 1}}}}]}
---
case: an executor that is only a guess does not keep its driver waiting
stored: [gated_driver: {metadata: {labels: {sparkoperator.k8s.io/app-name: null}}}]
kueue says: "couldn't assign flavors to pod set executor: flavor plain doesn't match node affinity"
expect:
  writes: [update pi-driver: {spec: {podSets: {driver: {count: 1}, executor: untouched}}}]
  ExecutorsUnknown: ... only one executor
---
case: a job whose driver and executor fit only in two flavors is not too large to run
stored:
  - cluster_queue:
      spec:
        resourceGroups:
          - coveredResources: [cpu, memory]
            flavors:
              - {name: small, resources: [{name: cpu, nominalQuota: 2}, {name: memory, nominalQuota: 100Gi}]}
              - {name: plain, resources: [{name: cpu, nominalQuota: 10}, {name: memory, nominalQuota: 100Gi}]}
  - hinted_driver: {metadata: {annotations: {spark-gang/executor-cpu: "10"}}}
expect:
  writes: [create pi-driver: {spec: {podSets: {executor: {count: 1}}}}]
  ReservationReduced: ... reserves 1 of 4 executors
