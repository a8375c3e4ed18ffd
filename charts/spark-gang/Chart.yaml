apiVersion: v2
name: spark-gang
description: Gives every Spark job one scheduling group, in the right queue and of the right size
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.24.0-0"
keywords: [spark, volcano, yunikorn, gang-scheduling, admission-webhook]
