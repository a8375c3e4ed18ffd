"""YuniKorn, with the members that schedulers.py describes."""

import contextlib
import json

import yaml
from harness import build
from harness.api import CONFIG_MAP, SECRET, WEBHOOK_CONFIGURATION, Kind, answers, session
from harness.process import listening
from harness.yunikorn import claims_pods

from . import peers
from .driver import pod_memory
from .site import until

# The ports are fixed, but the network namespace is ours.
REST = "http://127.0.0.1:9080/ws/v1/partition/default"
ADMISSION_PORT = 9089
TASK_GROUPS = "yunikorn.apache.org/task-groups"
TASK_GROUP_NAME = "yunikorn.apache.org/task-group-name"


def application_of(pod):
    """YuniKorn's own account of a pod's job."""
    url = f"{REST}/application/{pod['metadata']['labels'][build.APP_ID]}"
    return session().get(url, timeout=10).json()


class YuniKorn:
    name = batch_scheduler = "yunikorn"
    default_queue = "default"

    def start(self, site, quotas=False):
        """It knows nothing of ResourceQuotas."""
        site.start_yunikorn()
        until(lambda: answers(session(), f"{REST}/queues"))

    def start_spark_gang(self, site):
        site.start_spark_gang()

    def create_queue(self, site, name, limits=None, policy="fifo", **more):
        """The only queue beside the default one. It must be created before the start."""
        queue = {"name": name, "properties": {"application.sort.policy": policy}, **more}
        if limits:
            queue["resources"] = {"max": {"vcore": limits["cpu"]}}
        root = {"name": "root", "submitacl": "*", "queues": [queue, {"name": self.default_queue}]}
        data = {
            "queues.yaml": yaml.safe_dump({"partitions": [{"name": "default", "queues": [root]}]})
        }
        config = build.resource(CONFIG_MAP, "yunikorn-defaults", data=data)
        site.api.apply(build.merge(config, {"metadata": {"namespace": "default"}}))

    def ask_for(self, queue):
        return {"yunikorn.apache.org/queue": f"root.{queue}"}

    def labels_for(self, queue):
        return {}

    def queue_of(self, site, pod):
        return application_of(pod)["queueName"].removeprefix("root.")

    def prepare_as_operator(self, site, app, job):
        """It counts no GPUs, and writes no group for executors if there are none at first."""
        members = {"driver": 1, "executor": app["spec"]["executor"].get("instances", 0)}
        conf = job.conf()
        groups = [
            {
                "name": f"spark-{role}",
                "minMember": count,
                "minResource": {
                    "cpu": conf[f"spark.{role}.cores"],
                    "memory": pod_memory(conf, role),
                },
            }
            for role, count in members.items()
            if count
        ]
        marks = {
            role: self.ask_for(job.queue) | {TASK_GROUP_NAME: f"spark-{role}"} for role in members
        }
        marks["driver"][TASK_GROUPS] = json.dumps(groups)
        return marks


YUNIKORN = YuniKorn()


@contextlib.contextmanager
def admission_controller(site):
    """It registers itself for a Service, which here is a name for loopback."""
    name = "yunikorn-admission-controller"
    loopback = {"type": "ExternalName", "externalName": "127.0.0.1"}
    for obj in (
        build.resource(SECRET, "admission-controller-secrets"),
        build.resource(Kind("v1", "Service"), f"{name}-service", spec=loopback),
    ):
        site.api.create(build.merge(obj, {"metadata": {"namespace": "default"}}))
    with peers.running(site.cluster, [peers.peer(name)], {"NAMESPACE": "default"}) as process:
        process.wait_until(lambda: listening(ADMISSION_PORT))
        configuration = site.api.get(WEBHOOK_CONFIGURATION, f"{name}-mutations")
        configuration["webhooks"][0]["clientConfig"]["service"]["port"] = ADMISSION_PORT
        site.api.patch(configuration, {"webhooks": configuration["webhooks"]})
        until(lambda: claims_pods(site.ns))
        yield
