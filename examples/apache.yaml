# Apache's operator has no batchScheduler field. Name the scheduler and the queue in sparkConf.
apiVersion: spark.apache.org/v1
kind: SparkApplication
metadata:
  name: apache-pi
  namespace: default
spec:
  mainClass: org.apache.spark.examples.SparkPi
  jars: local:///opt/spark/examples/jars/spark-examples.jar
  runtimeVersions:
    sparkVersion: 4.1.2
  applicationTolerations:
    applicationTimeoutConfig:
      # By default the operator fails a job whose driver has waited five minutes.
      driverStartTimeoutMillis: 0
  sparkConf:
    spark.kubernetes.container.image: apache/spark:4.1.2
    spark.kubernetes.authenticate.driver.serviceAccountName: spark
    spark.kubernetes.scheduler.name: volcano
    spark.kubernetes.driver.annotation.scheduling.volcano.sh/queue-name: myqueue
    spark.executor.instances: "3"
    spark.executor.memory: 2g
