"""A cluster as `kubectl get -o json` would save it. Unlike stored objects, these can be old."""

import json

from . import build, jobs, kueue
from .api import CLUSTER_QUEUE, COSCHEDULING_GROUP, LOCAL_QUEUE, RESOURCE_QUOTA, WORKLOAD
from .offline import stored
from .status import Status

REFUSED = {"conditions": [{"type": "Unschedulable", "status": "True"}]}


def pods(count):
    """What that many of the builders' default pods request."""
    return {"cpu": str(count), "memory": f"{count * 1408}Mi"}


def unschedulable(message):
    said = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    return {"conditions": [said | {"message": message}]}


def container_waits(reason, message=None):
    return {"containerStatuses": [{"state": {"waiting": {"reason": reason, "message": message}}}]}


class Saved:
    """It begins with a node of 64 cpu, and Volcano's queue "q" with a capability of 4 cpu.

    What is added is `minutes` old and in `namespace`. It is returned, and may be changed in place.
    """

    def __init__(self, directory):
        self.file, self.objects = directory / "saved.json", []
        self.minutes, self.namespace = 5, "default"
        self.node = self.add_global(build.node("big", "64", "256Gi"))
        self.q = self.queue("q", capability={"cpu": "4"})

    def add_global(self, obj):
        self.objects.append(obj)
        return obj

    def add(self, obj, **status):
        metadata = {"namespace": self.namespace, "resourceVersion": "1"}
        metadata["creationTimestamp"] = kueue.minutes_ago(self.minutes)
        obj = build.merge(stored(obj), {"metadata": metadata, "status": status})
        obj["metadata"]["uid"] = f"uid-{len(self.objects)}"
        return self.add_global(obj)

    def queue(self, name, **spec):
        return self.add_global(build.queue(name, **spec) | {"status": {"state": "Open"}})

    def quota(self, hard, used):
        quota = build.resource(RESOURCE_QUOTA, "team", spec={"hard": hard})
        return self.add(quota, hard=hard, used=used)

    def application(self, name="job", queue="q", state=None, **spec):
        status = {"applicationState": {"state": state}} if state else {}
        return self.add(build.application(name, queue, **spec), **status)

    def pod(self, pod, phase="Pending", bound=False, **status):
        node = {"nodeName": "big"} if bound or phase != "Pending" else {}
        return self.add(build.merge(pod, {"spec": node}), phase=phase, **status)

    def start(self, run, driver="Pending", executors=(), status=None, **details):
        """Adds a driver and executors in these phases. `details` are of them all."""
        run.pod = self.pod(run.driver(**details), driver, **(status or {}))
        for phase in executors:
            self.pod(run.executor(run.pod, **details), phase)
        return run

    def volcano(self, name="job", queue="q", phase="Inqueue", wants=1, reserves=None, **pod):
        """An application, its group in that phase, and the pods of start()."""
        app = self.application(name, queue, "RUNNING", executor={"instances": wants})
        size = pods(1 + wants) if reserves is None else pods(reserves)
        group = jobs.operator_group(app, queue=queue, minResources=size, phase=phase)
        run = build.Run(app, "volcano", None, {build.GROUP_NAME: group["metadata"]["name"]})
        run.group = self.add(group, **(REFUSED if phase == "Pending" else {}))
        return self.start(run, **pod)

    def running(self, name="holder", queue="q", wants=3):
        executors = ["Running"] * wants
        return self.volcano(name, queue, "Running", wants, driver="Running", executors=executors)

    def held(self, name="job", queue="q", wants=1, **pod):
        """A job that waits in spark-gang's line."""
        run = self.volcano(name, queue, "Inqueue", wants, **pod)
        run.group["spec"] = {"queue": queue, "minMember": 1000000}
        run.group["metadata"] |= {
            "labels": {build.MANAGED_BY: "spark-gang", "spark-gang/holding": "line"},
            "annotations": {"spark-gang/reserved-mode": "auto"},
        }
        return run

    def coscheduled(self, name, phase, wants, **pod):
        """As volcano(), for the coscheduling plugin."""
        scheduler = "scheduler-plugins-scheduler"
        spec = {"batchScheduler": scheduler, "executor": {"instances": wants}}
        app = self.application(name, None, "RUNNING", **spec)
        details = {"kind": COSCHEDULING_GROUP, "minResources": pods(1 + wants)}
        self.add(jobs.operator_group(app, f"{name}-pg", **details), phase=phase)
        labels = {"scheduling.x-k8s.io/pod-group": f"{name}-pg"}
        return self.start(build.Run(app, scheduler, labels), **pod)

    def yunikorn(self, name="job", queue="root.a", **pod):
        app = self.application(name, queue, "RUNNING", batchScheduler="yunikorn")
        return self.start(build.Run(app, "yunikorn", {"queue": queue}), **pod)

    def local_queue(self, name):
        self.add(build.resource(LOCAL_QUEUE, kueue.QUEUE, spec={"clusterQueue": name}))

    def cluster_queue(self, name="pool", cpu="4", reserved="0", **spec):
        """Also adds the LocalQueue in front of it."""
        quotas = [{"name": "cpu", "nominalQuota": cpu}, {"name": "memory", "nominalQuota": "64Gi"}]
        spec["resourceGroups"] = [{"flavors": [{"name": "plain", "resources": quotas}]}]
        usage = [{"name": "plain", "resources": [{"name": "cpu", "total": reserved}]}]
        self.local_queue(name)
        status = {"flavorsReservation": usage}
        return self.add_global(build.resource(CLUSTER_QUEUE, name, spec=spec, status=status))

    def gated(self, name="job", conditions=None, wants=1, **pod):
        """A job of Kueue's. With `conditions` it has a Workload, which has them."""
        spec = {"batchScheduler": None, "executor": {"instances": wants}}
        app = self.application(name, None, "RUNNING", **spec)
        app["metadata"]["labels"] = kueue.ASKS
        run = build.Run(app)
        run.labels[kueue.GATED_JOB] = run.id
        gates = None if "driver" in pod else [{"name": kueue.GATE}]
        self.start(run, schedulingGates=gates, **pod)
        if conditions is None:
            return run
        counts = {"driver": 1, "executor": wants}
        template = {"spec": build.pod("any")["spec"]}
        sets = [{"name": role, "count": n, "template": template} for role, n in counts.items()]
        why = kueue.NO_QUOTA.format(1)
        status = {"conditions": [kueue.condition(k, v, k, why) for k, v in conditions.items()]}
        if conditions.get("QuotaReserved"):
            status["admission"] = {"podSetAssignments": [{"name": role} for role in counts]}
        notes = {"spark-gang/gated-driver": run.pod["metadata"]["uid"], "spark-gang/spec": "0"}
        spec = {"queueName": kueue.QUEUE, "podSets": sets}
        labels = {kueue.GATED_JOB: run.id}
        self.add(build.resource(WORKLOAD, f"{name}-workload", labels, notes, spec=spec), **status)
        return run

    def look(self):
        """`jobs` and `queues` on what has been added so far."""
        self.file.write_text(
            json.dumps({"apiVersion": "v1", "kind": "List", "items": self.objects})
        )
        return Status(f"--manifests={self.file}")
