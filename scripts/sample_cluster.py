"""A made-up busy Volcano cluster, for the demo and the manual's examples.

Usage: sample_cluster.py > FILE, and then spark-gang jobs -A --manifests FILE
"""

import json
import time
from typing import NamedTuple

VOLCANO = "scheduling.volcano.sh/v1beta1"
OPERATOR = "sparkoperator.k8s.io"
NODES = 4
NODE_CORES, DRIVER_CORES, EXECUTOR_CORES = 24, 1, 4
GIB_PER_CORE = 4

# Each queue's share and limit, in cores.
QUEUES = {"analytics": (24, 32), "etl": (32, 40), "ml": (40, 48)}


class Job(NamedTuple):
    namespace: str
    name: str
    queue: str
    minutes_old: int
    executors: int
    phase: str  # Of its PodGroup.
    pool: str = "spark"


JOBS = [
    Job("bi", "revenue", "analytics", 12, 3, "Running"),
    Job("data", "nightly", "etl", 47, 6, "Running"),
    Job("data", "clicks", "etl", 21, 3, "Running"),
    Job("data", "backfill", "etl", 9, 4, "Pending"),
    Job("data", "dedupe", "etl", 4, 2, "Pending"),
    Job("research", "train", "ml", 35, 4, "Inqueue", pool="sprak"),
]


def size(cores):
    return {"cpu": str(cores), "memory": f"{cores * GIB_PER_CORE}Gi"}


def node(number):
    metadata = {"name": f"node-{number}", "labels": {"pool": "spark"}}
    status = {"allocatable": size(NODE_CORES)}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status}


def queue(name, share, limit):
    return {
        "apiVersion": VOLCANO,
        "kind": "Queue",
        "metadata": {"name": name},
        "spec": {"deserved": size(share), "capability": size(limit)},
        "status": {"state": "Open"},
    }


def resource(job, api_version, kind, name, spec, status, owner=None, **metadata):
    created = time.gmtime(time.time() - 60 * job.minutes_old)
    metadata |= {"name": name, "namespace": job.namespace, "uid": f"uid-{name}"}
    metadata["creationTimestamp"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", created)
    if owner:
        reference = {key: owner[key] for key in ("apiVersion", "kind")}
        reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
        metadata["ownerReferences"] = [reference | {"controller": True}]
    head = {"apiVersion": api_version, "kind": kind, "metadata": metadata}
    return head | {"spec": spec, "status": status}


def role_spec(cores):
    return {"cores": cores, "memory": f"{cores * GIB_PER_CORE - 1}g", "memoryOverhead": "1g"}


def application(job):
    spec = {
        "type": "Scala",
        "mode": "cluster",
        "sparkVersion": "3.5.3",
        "batchScheduler": "volcano",
        "batchSchedulerOptions": {"queue": job.queue},
        "nodeSelector": {"pool": job.pool},
        "driver": role_spec(DRIVER_CORES),
        "executor": role_spec(EXECUTOR_CORES) | {"instances": job.executors},
    }
    status = {"applicationState": {"state": "RUNNING" if job.phase == "Running" else "SUBMITTED"}}
    return resource(job, f"{OPERATOR}/v1beta2", "SparkApplication", job.name, spec, status)


def group_name(job):
    return f"spark-{job.name}-pg"


def group(job, app):
    cores = DRIVER_CORES + job.executors * EXECUTOR_CORES
    spec = {"minMember": 1, "minResources": size(cores), "queue": job.queue}
    labels = {"app.kubernetes.io/managed-by": "spark-gang"}
    notes = {
        "spark-gang/reserved-mode": "auto",
        "spark-gang/reserved-executors": str(job.executors),
    }
    if job.phase == "Pending":  # It is held in its queue's line.
        spec = {"minMember": 1000000, "queue": job.queue}
        labels["spark-gang/holding"] = "line"
        del notes["spark-gang/reserved-executors"]
    marks = {"labels": labels, "annotations": notes}
    status = {"phase": job.phase}
    return resource(job, VOLCANO, "PodGroup", group_name(job), spec, status, app, **marks)


def pod(job, role, suffix, cores, owner, number):
    runs = job.phase == "Running"
    spec = {
        "schedulerName": "volcano",
        "nodeSelector": {"pool": job.pool},
        "containers": [
            {"name": f"spark-kubernetes-{role}", "resources": {"requests": size(cores)}}
        ],
    }
    if runs:
        spec["nodeName"] = f"node-{number % NODES}"
    labels = {"spark-role": role, "spark-app-selector": f"spark-{job.name}"}
    labels[f"{OPERATOR}/app-name"] = job.name
    marks = {"labels": labels, "annotations": {"scheduling.k8s.io/group-name": group_name(job)}}
    status = {"phase": "Running" if runs else "Pending"}
    return resource(job, "v1", "Pod", f"{job.name}-{suffix}", spec, status, owner, **marks)


def objects_of(job):
    app = application(job)
    driver = pod(job, "driver", "driver", DRIVER_CORES, app, 0)
    numbers = range(1, job.executors + 1) if job.phase == "Running" else []
    executors = [pod(job, "executor", f"exec-{n}", EXECUTOR_CORES, driver, n) for n in numbers]
    return [app, group(job, app), driver, *executors]


def manifest():
    """The cluster as `kubectl get -o json` would print it now."""
    items = [node(number) for number in range(NODES)]
    items += [queue(name, *bounds) for name, bounds in QUEUES.items()]
    items += [item for job in JOBS for item in objects_of(job)]
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=1)


if __name__ == "__main__":
    print(manifest())
