# Just enough of the coscheduling PodGroup for the tests. It refuses the values that the plugin's
# schema would, and drops a misspelt field.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.x-k8s.io
spec:
  group: scheduling.x-k8s.io
  scope: Namespaced
  names: {kind: PodGroup, plural: podgroups}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                minMember: {type: integer, minimum: 1, maximum: 2147483647}
                minResources:
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    pattern: '^[-+]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?(\d+\.?\d*|\.\d+))?$'
                scheduleTimeoutSeconds: {type: integer}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
