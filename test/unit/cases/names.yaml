# The digests are the low 32 bits of FNV-1a. A release that changed them would split running jobs.
case: an application id that is a legal name is used as it is
admit: {plain: {metadata: {labels: {spark-app-selector: etl.v2-1}}}}
expect:
  group: etl.v2-1-podgroup
  create: {metadata: {annotations: {spark-gang/run: untouched}}, spec: {minMember: 1000000}}
---
case: capitals and underscores are respelled, and the group notes the id
admit: {plain: {metadata: {labels: {spark-app-selector: My_Job}}}}
expect:
  group: my-job-d8314fc5-podgroup
  create: {metadata: {annotations: {spark-gang/run: My_Job}}}
---
case: ids that are respelled alike get different groups
admit: {plain: {metadata: {labels: {spark-app-selector: my_job}}}}
expect: {group: my-job-92923805-podgroup, create: {}}
---
case: a label may have a dash after a dot, and a name may not
admit: {plain: {metadata: {labels: {spark-app-selector: a.-b}}}}
expect: {group: a--b-6f992fab-podgroup, create: {}}
---
case: the reconciler finds the respelled group, and gives it its owner
stored:
  - plain:
      metadata:
        uid: driver-1
        labels: {spark-app-selector: My_Job}
        annotations: {scheduling.k8s.io/group-name: &name my-job-d8314fc5-podgroup, spark-gang/executors: "0"}
  - group: {metadata: {name: *name, ownerReferences: null}, spec: {queue: default}}
reconcile: {run: My_Job}
expect:
  update:
    metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: pi-driver, uid: driver-1, controller: true}]}
    spec: {minResources: {cpu: "1"}}
---
case: a name that must fit in a label is shortened to 63 characters
stored: [app: {metadata: {name: &name aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}, spec: {batchScheduler: coscheduling}}]
admit: {new_driver: {metadata: {labels: {sparkoperator.k8s.io/app-name: *name}}}}
expect:
  pod: {metadata: {labels: {scheduling.x-k8s.io/pod-group: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-f35f5d52-pg}}}
  create: {apiVersion: scheduling.x-k8s.io/v1alpha1, spec: {queue: untouched}}
---
case: a pod with no application id gets no group
admit: {plain: {metadata: {labels: {spark-app-selector: null}}}}
expect: {group: untouched, pod: {metadata: {annotations: {scheduling.k8s.io/group-name: untouched}}}}
---
case: a group that the application names is the user's even under our name
stored: [app: {spec: {driver: {annotations: {scheduling.k8s.io/group-name: spark-pi-pg}}}}]
admit: {new_driver: {}}
expect: {group: spark-pi-pg}
---
case: the annotation that Volcano ignores is turned into the one that it reads
stored: [sparks_group: {metadata: {name: mine}}]
admit: {plain: {metadata: {annotations: {scheduling.volcano.sh/group-name: mine}}}}
expect:
  pod: {metadata: {annotations: {scheduling.k8s.io/group-name: mine, scheduling.volcano.sh/group-name: null}}}
---
case: but not if that group is missing, since the job would have run without us
stored: [app: {}]
admit: {new_driver: {metadata: {annotations: {scheduling.volcano.sh/group-name: mine}}}}
expect: {group: spark-pi-pg, create: {}}
