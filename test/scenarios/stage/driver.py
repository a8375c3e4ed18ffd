"""The part of a Spark driver that decides how many executors to have, and builds their pods."""

import json
import re
import time
import uuid

import yaml
from harness import build
from harness.api import APPLICATION

# A conf key of the simulation: the job ends after this many executor-seconds. Without it the job
# runs until Simulator.finish().
WORK = "spark.simulated.work"
# Another: the driver runs for this many seconds before it asks for an executor.
STARTUP = "spark.simulated.startup"
MAX_PENDING = "spark.kubernetes.allocation.maxPendingPods"
GPU = "nvidia.com/gpu"
SPARK_VERSION = "3.5.3"
FEATURE_STEP = {
    f"spark.kubernetes.{role}.pod.featureSteps": (
        "org.apache.spark.deploy.k8s.features.VolcanoFeatureStep"
    )
    for role in ("driver", "executor")
}
# The ConfigMap keys under which spark-submit and the operator store the executors' pod template.
TEMPLATE_KEYS = ("podspec-configmap-key", "executor-pod-template.yaml")


def parse_properties(text):
    lines = [line for line in text.splitlines() if line and not line.startswith("#")]
    return dict(line.replace("\\", "").split("=", 1) for line in lines)


def identity(name, mode):
    """The settings that Spark adds to each run."""
    return {
        "spark.app.id": f"spark-{uuid.uuid4().hex}",
        "spark.app.name": name,
        "spark.submit.deployMode": mode,
    }


def injected(*roles, **spec):
    """The settings that stand for another webhook, which adds this to the pods of some roles."""
    return {f"spark.simulated.{role}.injected": json.dumps(spec) for role in roles}


def mebibytes(size):
    number, unit = re.fullmatch(r"(\d+)([mg]?)", size).groups()
    return int(number) * (1024 if unit == "g" else 1)


def under(conf, prefix):
    return {key.removeprefix(prefix): conf[key] for key in conf if key.startswith(prefix)}


def pod_memory(conf, role):
    heap = mebibytes(conf.get(f"spark.{role}.memory", "1g"))
    factor = conf.get(f"spark.{role}.memoryOverheadFactor")
    factor = float(factor or conf.get("spark.kubernetes.memoryOverheadFactor", 0.1))
    overhead = conf.get(f"spark.{role}.memoryOverhead", str(max(int(factor * heap), 384)))
    python = conf.get(f"spark.{role}.pyspark.memory", "0")
    return f"{heap + mebibytes(overhead) + mebibytes(python)}Mi"


def spark_pod(conf, role, name, owners, labels=None, **spec):
    """The pod that Spark builds for a role from its configuration."""
    labels = {
        build.APP_ID: conf["spark.app.id"],
        "spark-app-name": conf["spark.app.name"],
        "spark-role": role,
        "spark-version": SPARK_VERSION,
        **(labels or {}),
        **under(conf, f"spark.kubernetes.{role}.label."),
    }
    cores = conf.get(f"spark.{role}.cores", "1")
    container = build.container(f"spark-kubernetes-{role}", cores, pod_memory(conf, role))
    if gpus := conf.get(f"spark.{role}.resource.gpu.amount"):
        container["resources"]["limits"][GPU] = gpus
    if limit := conf.get(f"spark.kubernetes.{role}.limit.cores"):
        container["resources"]["limits"]["cpu"] = limit
    annotations = under(conf, f"spark.kubernetes.{role}.annotation.")
    if conf.items() >= FEATURE_STEP.items():
        annotations[build.GROUP_NAME] = f"{conf['spark.app.id']}-podgroup"
    spec |= json.loads(conf.get(f"spark.simulated.{role}.injected", "{}"))
    if selector := under(conf, f"spark.kubernetes.{role}.node.selector."):
        spec["nodeSelector"] = selector
    return build.pod(
        name,
        labels,
        annotations,
        owners,
        containers=[container, *spec.pop("containers", [])],
        schedulerName=conf.get("spark.kubernetes.scheduler.name"),
        **spec,
    )


class Driver:
    """`pod` is the one it runs in, which a driver in client mode need not have."""

    def __init__(self, conf, pod, template=None):
        self.conf, self.pod, self.template = conf, pod, template or {}
        self.job, self.app_id = conf["spark.app.name"], conf["spark.app.id"]
        self.in_cluster_mode = conf.get("spark.submit.deployMode") != "client"
        # Under dynamic allocation the job always has tasks for as many executors as it may have.
        most = conf.get("spark.dynamicAllocation.maxExecutors")
        self.instances = int(most or conf.get("spark.executor.instances", 2))
        self.max_pending = float(conf.get(MAX_PENDING, "inf"))
        self.work_left = float(conf.get(WORK, "inf"))
        self.executors = set()  # UIDs of those that are not known to be lost
        # It asks for no executor before this time.
        self.retry_at = time.monotonic() + float(conf.get(STARTUP, 0))
        self._last_id = 0

    @classmethod
    def started_in(cls, pod, files):
        """The driver of a driver pod or a Spark Connect server, whose ConfigMaps hold `files`."""
        if "spark.properties" in files:
            conf = parse_properties(files["spark.properties"])
        else:
            (command,) = pod["spec"]["containers"][0]["args"]
            conf = dict(re.findall(r"--conf ([^=]+)=(\S+)", command))
            conf |= identity(conf["spark.app.name"], "client")
        templates = (yaml.safe_load(files[key]) for key in TEMPLATE_KEYS if key in files)
        return cls(conf, pod, next(templates, None))

    def _executor_owners(self):
        if not self.pod:
            return []
        applications = [
            {**owner, "controller": False}
            for owner in self.pod["metadata"].get("ownerReferences", [])
            if owner["apiVersion"] == APPLICATION.api_version
        ]
        return [*applications, build.owner(self.pod)]

    def next_executor(self, profile=0, conf=None):
        self._last_id += 1
        name = f"{self.job}-{self.app_id[-6:]}-exec-{self._last_id}"
        labels = {
            "spark-exec-id": str(self._last_id),
            "spark-exec-resourceprofile-id": str(profile),
        }
        conf = self.conf | (conf or {})
        pod = spark_pod(conf, "executor", name, self._executor_owners(), labels)
        # Spark takes the template's first container for its own.
        pod["spec"]["containers"] += self.template.get("spec", {}).get("containers", [])[1:]
        return build.merge(self.template, pod)
