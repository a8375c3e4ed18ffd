# Just enough of Kubeflow's SparkConnect for the tests: the schema accepts anything.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sparkconnects.sparkoperator.k8s.io
  annotations:
    api-approved.kubernetes.io: unapproved, for tests only
spec:
  group: sparkoperator.k8s.io
  scope: Namespaced
  names: {kind: SparkConnect, plural: sparkconnects}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
