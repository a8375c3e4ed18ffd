# Just enough of Kueue's Workload for the tests. It has only the fields that spark-gang writes or
# reads, so a misspelt one is dropped, and it refuses what Kueue's schema and webhook would.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloads.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Namespaced
  names: {kind: Workload, plural: workloads}
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          x-kubernetes-validations:
            - message: the queue and the pod sets are frozen while it has quota
              rule: >-
                !has(oldSelf.status) || !has(oldSelf.status.admission) ||
                self.spec.queueName == oldSelf.spec.queueName &&
                self.spec.podSets == oldSelf.spec.podSets
            - message: an admission has one assignment for each pod set
              rule: >-
                !has(self.status) || !has(self.status.admission) ||
                size(self.status.admission.podSetAssignments) == size(self.spec.podSets)
            - message: reclaimable pods must be part of a pod set
              rule: >-
                !has(self.status) || !has(self.status.reclaimablePods) ||
                self.status.reclaimablePods.all(back,
                  self.spec.podSets.exists(set, set.name == back.name && back.count <= set.count))
            - message: pods that were given back cannot be taken again while it has quota
              rule: >-
                !has(oldSelf.status) || !has(oldSelf.status.reclaimablePods) ||
                !has(oldSelf.status.admission) || !has(self.status.admission) ||
                has(self.status.reclaimablePods) && oldSelf.status.reclaimablePods.all(old,
                  self.status.reclaimablePods.exists(back,
                    back.name == old.name && back.count >= old.count))
          properties:
            spec:
              type: object
              required: [queueName, podSets]
              x-kubernetes-validations:
                - message: a priority class needs a priority
                  rule: has(self.priority) || !has(self.priorityClassRef)
              properties:
                active: {type: boolean, default: true}
                maximumExecutionTimeSeconds: {type: integer, minimum: 1, maximum: 2147483647}
                queueName: &name
                  type: string
                  maxLength: 253
                  pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                priority: {type: integer, minimum: -2147483648, maximum: 2147483647}
                priorityClassRef:
                  type: object
                  required: [group, kind, name]
                  x-kubernetes-validations:
                    - message: that kind is not in that group
                      rule: (self.group == 'scheduling.k8s.io') == (self.kind == 'PriorityClass')
                  properties:
                    group: {type: string, enum: [scheduling.k8s.io, kueue.x-k8s.io]}
                    kind: {type: string, enum: [PriorityClass, WorkloadPriorityClass]}
                    name: *name
                podSets:
                  type: array
                  minItems: 1
                  maxItems: 18
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, count, template]
                    x-kubernetes-validations:
                      - message: minCount exceeds count
                        rule: "!has(self.minCount) || self.minCount <= self.count"
                    properties:
                      name: &set-name
                        type: string
                        maxLength: 63
                        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                      count: &count {type: integer, minimum: 0, maximum: 2147483647}
                      minCount: {type: integer, minimum: 1, maximum: 2147483647}
                      topologyRequest:
                        type: object
                        properties:
                          required: {type: string}
                          preferred: {type: string}
                          unconstrained: {type: boolean}
                          podSetGroupName: {type: string}
                          podSetSliceRequiredTopology: {type: string}
                          podSetSliceSize: {type: integer}
                          podsetSliceRequiredTopologyConstraints:
                            type: array
                            items: &anything {type: object, x-kubernetes-preserve-unknown-fields: true}
                      template:
                        type: object
                        required: [spec]
                        properties:
                          metadata:
                            type: object
                            properties:
                              annotations: {type: object, additionalProperties: {type: string}}
                          spec:
                            type: object
                            required: [containers]
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              containers:
                                type: array
                                minItems: 1
                                items:
                                  type: object
                                  required: [name]
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    name: {type: string}
                                    resources:
                                      type: object
                                      properties:
                                        requests: &amounts
                                          type: object
                                          additionalProperties:
                                            x-kubernetes-int-or-string: true
                                            pattern: '^[-+]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?(\d+\.?\d*|\.\d+))?$'
                                        limits: *amounts
            status:
              type: object
              properties:
                admission:
                  type: object
                  required: [clusterQueue, podSetAssignments]
                  properties:
                    clusterQueue: *name
                    podSetAssignments: {type: array, maxItems: 18, items: *anything}
                admissionChecks: {type: array, items: *anything}
                requeueState: *anything
                reclaimablePods:
                  type: array
                  maxItems: 18
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, count]
                    properties: {name: *set-name, count: *count}
                conditions:
                  type: array
                  maxItems: 16
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type:
                        type: string
                        maxLength: 316
                        pattern: '^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[A-Za-z0-9]([-.\w]*[A-Za-z0-9])?$'
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string, maxLength: 1024, pattern: '^[A-Za-z]([\w,:]*\w)?$'}
                      message: {type: string, maxLength: 32768}
                      observedGeneration: {type: integer, minimum: 0}
                      lastTransitionTime: {type: string, format: date-time}
