case: a driver gets task groups and its queue, and nothing is written
stored: [yunikorn_app: {}]
admit: {new_driver: {}}
expect:
  group: untouched
  pod:
    metadata:
      labels: {yunikorn.apache.org/queue: q}
      annotations:
        yunikorn.apache.org/task-group-name: spark-driver
        yunikorn.apache.org/task-groups: '... {"name":"spark-executor","minMember":4,"minResource":{"cpu":"1","memory":"1Gi"}}'
    spec: {schedulerName: yunikorn}
---
case: elastic asks for one executor's placeholder
stored: [yunikorn_app: {metadata: {annotations: {spark-gang/reservation: elastic}}}]
admit: {new_driver: {}}
expect: {pod: {metadata: {annotations: {yunikorn.apache.org/task-groups: '... "spark-executor","minMember":1,'}}}}
---
case: a later executor only names its task group
stored: [yunikorn_app: {}, yunikorn_driver: {}]
admit: {yunikorn_executor: {}}
expect:
  pod: {metadata: {annotations: {yunikorn.apache.org/task-group-name: spark-executor, yunikorn.apache.org/task-groups: untouched}}}
---
case: a placeholder is no Spark pod, whatever its labels
stored: [yunikorn_app: {}, yunikorn_driver: {}]
admit: {yunikorn_executor: {metadata: {annotations: {internal.yunikorn.apache.org/placeholder: "true"}}}}
expect: {pod: untouched}
---
case: an executor that has outgrown its placeholder is reported
stored:
  - yunikorn_app: {}
  - yunikorn_driver: {}
  - yunikorn_executor:
      metadata: {annotations: {yunikorn.apache.org/task-group-name: spark-executor}}
      spec: {overhead: {cpu: 1}}
reconcile: {run: r1, scheduler: yunikorn}
expect: {PlaceholderTooSmall: "... requests cpu 2, memory 1Gi, but the placeholders"}
---
case: malformed task groups are reported with what is wrong in them
stored: [yunikorn_driver: {metadata: {annotations: {yunikorn.apache.org/task-groups: '[{"name":"a"}]'}}}]
reconcile: {run: r1, scheduler: yunikorn}
expect: {InvalidTaskGroups: "... entry 1 (a): minMember must be"}
---
case: a gang is introduced if the ResourceQuota has room for it and for the pods that replace it
stored: [yunikorn_app: {}, quota: {status: {hard: {requests.cpu: 11}, used: {requests.cpu: 1}}}]
admit: {new_driver: {}}
expect: {pod: {metadata: {annotations: {yunikorn.apache.org/task-groups: '... "spark-executor","minMember":4,'}}}}
---
case: and not if one cpu is missing
stored: [yunikorn_app: {}, quota: {status: {hard: {requests.cpu: 11}, used: {requests.cpu: 2}}}]
admit: {new_driver: {}}
expect:
  pod: {metadata: {annotations: {yunikorn.apache.org/task-groups: "[]", yunikorn.apache.org/task-group-name: untouched}}}
  ReservationReduced: ... ResourceQuota "team" has too little left
---
case: a quota of another namespace, or for other pods, does not matter
stored:
  - yunikorn_app: {}
  - quota: {metadata: {namespace: elsewhere}, status: {hard: {pods: 1}}}
  - quota: {spec: {scopes: [BestEffort]}, status: {hard: {pods: 1}}}
admit: {new_driver: {}}
expect: {pod: {metadata: {annotations: {yunikorn.apache.org/task-groups: '... "spark-executor","minMember":4,'}}}}
---
case: the operator's gang is kept under any quota
stored: [yunikorn_app: {}, quota: {status: {hard: {pods: 6}}}]
admit:
  new_driver:
    metadata:
      annotations:
        yunikorn.apache.org/task-groups: '[{"name":"spark-executor","minMember":4,"minResource":{"cpu":"1"}}]'
expect: {pod: {metadata: {annotations: {yunikorn.apache.org/task-groups: '... "spark-executor","minMember":4,'}}}}
---
case: a client-mode executor under such a quota starts no gang, but would take a placeholder
stored: [yunikorn_app: {spec: {mode: client}}, quota: {status: {hard: {pods: 7}}}]
admit: {yunikorn_executor: {}}
expect:
  pod: {metadata: {annotations: {yunikorn.apache.org/task-groups: "[]", yunikorn.apache.org/task-group-name: spark-executor}}}
