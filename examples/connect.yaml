# A Spark Connect server under Kubeflow's operator. It shares one group with its executors.
apiVersion: sparkoperator.k8s.io/v1alpha1
kind: SparkConnect
metadata:
  name: notebooks
  annotations:
    scheduling.volcano.sh/queue-name: myqueue
spec:
  sparkVersion: 4.0.1
  image: registry.example.com/spark:4.0.1
  sparkConf:
    spark.kubernetes.scheduler.name: volcano
  server:
    template:
      spec:
        containers:
          - name: spark-kubernetes-driver
            resources:
              requests: {cpu: "1", memory: 2Gi}
  executor:
    instances: 3
    cores: 2
    memory: 4g
