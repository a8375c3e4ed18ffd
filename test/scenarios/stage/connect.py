"""A job as Kubeflow's SparkConnect, and the server pod that the operator makes of that."""

from harness import build
from harness.api import CONNECT

from .driver import SPARK_VERSION, pod_memory
from .job import marks

SPEC_FIELDS = {"instances": int, "cores": int, "memory": str}


def placed(job):
    """A pod template that names the job's scheduler and queue."""
    return {
        "metadata": {"annotations": job.scheduler.ask_for(job.queue), "labels": job.own_labels()},
        "spec": {"schedulerName": job.scheduler.name},
    }


def resource(job, conf, server=None, executor=None, annotations=None):
    """`conf` is its Spark settings. `server` and `executor` are merged into the pod templates."""
    container = build.container(
        "spark-kubernetes-driver", str(job.driver_cores), pod_memory(conf, "driver")
    )
    # The simulator knows a job's pods by this label, which Spark gives only to the executors.
    own = {
        "metadata": {"labels": {"spark-app-name": job.name}},
        "spec": {"containers": [container]},
    }
    conf = conf | {"spark.app.name": job.name}
    executors = {key: kind(conf.pop(f"spark.executor.{key}")) for key, kind in SPEC_FIELDS.items()}
    if executor:
        bare = {"spec": {"containers": [{"name": "spark-kubernetes-executor"}]}}
        executors["template"] = build.merge(bare, executor)
    spec = {
        "sparkVersion": SPARK_VERSION,
        "image": build.IMAGE,
        "sparkConf": conf,
        "server": {"template": build.merge(own, server or {})},
        "executor": executors,
    }
    return build.resource(CONNECT, job.name, annotations=annotations, spec=spec)


def server_pod(stored):
    """For a SparkConnect with no pod template for its executors."""
    name, spec = stored["metadata"]["name"], stored["spec"]
    labels = {
        "sparkoperator.k8s.io/launched-by-spark-operator": "true",
        "sparkoperator.k8s.io/connect-name": name,
    }
    conf = spec["sparkConf"] | marks("label", labels)
    conf |= {f"spark.executor.{key}": spec["executor"][key] for key in SPEC_FIELDS}
    labels |= {"spark-role": "connect-server", "spark-version": spec["sparkVersion"]}
    pod = build.pod(f"{name}-server", labels, owners=[build.owner(stored)])
    pod = build.merge(pod, spec["server"]["template"])
    flags = [f"--conf {key}={value}" for key, value in conf.items()]
    pod["spec"]["containers"][0]["args"] = [" ".join(["start-connect-server.sh", *flags])]
    return pod
