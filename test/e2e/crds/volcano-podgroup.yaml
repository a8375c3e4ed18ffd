# Just enough of Volcano's PodGroup for the tests. It refuses the values that Volcano 1.15's schema
# would, and drops a misspelt field. As in Volcano, status is not a subresource.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.volcano.sh
spec:
  group: scheduling.volcano.sh
  scope: Namespaced
  names: {kind: PodGroup, plural: podgroups}
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                minMember: &count {type: integer, minimum: 0, maximum: 2147483647}
                minResources:
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    pattern: '^[-+]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?(\d+\.?\d*|\.\d+))?$'
                minTaskMember: {type: object, additionalProperties: {type: integer}}
                queue:
                  type: string
                  default: default
                  maxLength: 253
                  pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                priorityClassName: {type: string, maxLength: 253}
                networkTopology:
                  type: object
                  properties:
                    mode: {type: string, enum: [hard, soft], default: hard}
                    highestTierAllowed: {type: integer, minimum: 0}
                    highestTierName: {type: string, maxLength: 253}
            status:
              type: object
              properties:
                phase: {type: string, enum: [Pending, Inqueue, Running, Completed, Unknown]}
                running: *count
                succeeded: *count
                failed: *count
                conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
