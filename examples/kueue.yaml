# One ClusterQueue with a LocalQueue, and a job that waits there for its driver and three executors.
#   spark-gang explain --kueue examples/kueue.yaml
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: default
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: spark
spec:
  namespaceSelector: {}
  preemption:
    withinClusterQueue: LowerPriority
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: default
          resources:
            - {name: cpu, nominalQuota: 24}
            - {name: memory, nominalQuota: 96Gi}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: etl
  namespace: default
spec:
  clusterQueue: spark
---
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: report
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: etl
spec:
  type: Scala
  mode: cluster
  sparkVersion: 3.5.3
  image: registry.example.com/spark:3.5.3
  mainClass: com.example.Report
  mainApplicationFile: local:///opt/app/report.jar
  driver: {cores: 1, memory: 1g, serviceAccount: spark}
  executor: {instances: 3, cores: 2, memory: 4g}
