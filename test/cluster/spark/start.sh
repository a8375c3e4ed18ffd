#!/bin/sh
# The Spark image's entry point. Spark passes the pod's role, and for a driver its arguments.
set -eu
role=$1
shift
cd /opt/spark
CLASSPATH="$(cat class-path):${SPARK_CONF_DIR:-}"
export CLASSPATH

if [ "$role" = driver ]; then
    # With addresses in the place of names, the cluster needs no DNS.
    case $KUBERNETES_SERVICE_HOST in
    *:*) api="[$KUBERNETES_SERVICE_HOST]" ;;
    *) api=$KUBERNETES_SERVICE_HOST ;;
    esac
    exec java @options -Xmx512m org.apache.spark.deploy.SparkSubmit --deploy-mode client \
        --conf "spark.kubernetes.driver.master=https://$api:$KUBERNETES_SERVICE_PORT" \
        --conf "spark.driver.host=$SPARK_DRIVER_BIND_ADDRESS" "$@"
fi
exec java @options "-Xmx$SPARK_EXECUTOR_MEMORY" \
    org.apache.spark.scheduler.cluster.k8s.KubernetesExecutorBackend \
    --driver-url "$SPARK_DRIVER_URL" --app-id "$SPARK_APPLICATION_ID" \
    --executor-id "$SPARK_EXECUTOR_ID" --cores "$SPARK_EXECUTOR_CORES" \
    --hostname "$SPARK_EXECUTOR_POD_IP" --podName "$SPARK_EXECUTOR_POD_NAME" \
    --resourceProfileId "$SPARK_RESOURCE_PROFILE_ID"
