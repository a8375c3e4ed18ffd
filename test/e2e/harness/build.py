"""Objects as users, Spark and the operators make them.

Every builder of a namespaced object leaves the namespace to Namespace.create().
"""

import collections
import copy
import math
import re
import uuid
from fractions import Fraction

from .api import APACHE_APPLICATION, APPLICATION, CONFIG_MAP, GROUP, NODE, POD, QUEUE

GROUP_NAME = "scheduling.k8s.io/group-name"
QUEUE_NAME = "scheduling.volcano.sh/queue-name"
APP_ID = "spark-app-selector"
APP_NAME = "sparkoperator.k8s.io/app-name"
APACHE_APP_NAME = "spark.operator/spark-app-name"
SUBMISSION_ID = "sparkoperator.k8s.io/submission-id"
SETTINGS_KEY = "spark.properties"
TEMPLATE_KEY = "podspec-configmap-key"
MANAGED_BY = "app.kubernetes.io/managed-by"
IMAGE = "registry.example.com/spark:3.5.3"

_SUFFIXES = {
    "": 1,
    "e0": 1,
    "m": Fraction(1, 1000),
    "k": 10**3,
    "M": 10**6,
    "G": 10**9,
    "T": 10**12,
}
_SUFFIXES |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40, "Pi": 2**50}


def amounts(resources):
    """A resource map as numbers, so that 3Gi equals 3072Mi.

    They are rounded up to thousandths, as the API server rounds a pod's requests.
    """
    parts = {k: re.fullmatch(r"([\d./]+)(\w*)", str(v)) for k, v in (resources or {}).items()}
    exact = {name: Fraction(part[1]) * _SUFFIXES[part[2]] for name, part in parts.items()}
    return {name: Fraction(math.ceil(amount * 1000), 1000) for name, amount in exact.items()}


def total(*resource_maps):
    """The sum of some resource maps, as numbers."""
    result = collections.Counter()
    for resources in resource_maps:
        result.update(amounts(resources))
    return dict(result)


def merge(base, changes):
    """A copy of base after a JSON merge patch, in which None removes a field."""
    if not isinstance(changes, dict):
        return copy.deepcopy(changes)
    merged = copy.deepcopy(base) if isinstance(base, dict) else {}
    for key, value in changes.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge(merged.get(key), value)
    return merged


def resource(kind, name, labels=None, annotations=None, owners=None, **fields):
    metadata = {"name": name, "labels": labels, "annotations": annotations}
    metadata["ownerReferences"] = owners or None
    obj = {
        "apiVersion": kind.api_version,
        "kind": kind.kind,
        "metadata": metadata,
        **fields,
    }
    return merge({}, obj)


def owner(obj, controller=True):
    """A reference to a stored object."""
    identity = {key: obj["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], **identity} | (
        {"controller": True} if controller else {}
    )


def application(name="spark-pi", queue="myqueue", annotations=None, owners=None, **changes):
    """A Kubeflow application on Volcano: a driver and one executor, each 1 core and 1408Mi.

    Keyword arguments are merged into its spec.
    """
    spec = {
        "type": "Scala",
        "mode": "cluster",
        "sparkVersion": "3.5.3",
        "image": IMAGE,
        "mainClass": "com.example.Job",
        "mainApplicationFile": "local:///opt/app/job.jar",
        "batchScheduler": "volcano",
        "batchSchedulerOptions": {"queue": queue} if queue else None,
        "driver": {"cores": 1, "memory": "1024m"},
        "executor": {"cores": 1, "memory": "1024m", "instances": 1},
    }
    return resource(APPLICATION, name, None, annotations, owners, spec=merge(spec, changes))


def apache_application(name="spark-pi", conf=None):
    spec = {
        "mainClass": "com.example.Job",
        "jars": "local:///opt/app/job.jar",
        "sparkConf": conf,
    }
    spec["runtimeVersions"] = {"sparkVersion": "4.1.2"}
    return resource(APACHE_APPLICATION, name, spec=spec)


def container(name, cpu="1", memory="1408Mi", **fields):
    resources = {
        "requests": {"cpu": cpu, "memory": memory},
        "limits": {"memory": memory},
    }
    return {"name": name, "image": IMAGE, "resources": resources, **fields}


def pod(name, labels=None, annotations=None, owners=None, **spec):
    spec = {"restartPolicy": "Never", "containers": [container("main")], **spec}
    return resource(POD, name, labels, annotations, owners, spec=spec)


def config_map(name, owners, data):
    return resource(CONFIG_MAP, name, None, None, owners, data=data, immutable=True)


def properties(conf):
    """The settings as Java's Properties.store() writes them."""
    escapes = {"\t": r"\t", "\n": r"\n", "\r": r"\r"} | {c: "\\" + c for c in "\\=:#!"}
    table = str.maketrans(escapes)
    lines = ["#Java properties built from Kubernetes config map"]
    for key, value in conf.items():
        leading = "\\" if value.startswith(" ") else ""
        lines.append(f"{key.translate(table)}={leading}{value.translate(table)}")
    return "\n".join(lines) + "\n"


class Run:
    """The pods of one submission, as Spark builds them.

    `app` is the stored application of either operator, or None for a plain spark-submit. The
    scheduler, labels and annotations go on both roles. For each pod, `cpu` and `memory` size the
    Spark container, `sidecars` go before it, and other keywords are fields of the pod's spec.
    """

    def __init__(self, app=None, scheduler=None, labels=None, annotations=None):
        self.app, self.scheduler = app, scheduler
        self.id = "spark-" + uuid.uuid4().hex
        self.native_group = f"{self.id}-podgroup"
        self.name = app["metadata"]["name"] if app else f"job-{self.id[-8:]}"
        self.labels = {
            APP_ID: self.id,
            "spark-app-name": self.name[:63],
            **(labels or {}),
        }
        self.annotations = dict(annotations or {})
        self.executors = 0
        self.pod = None  # The driver, once it is stored.
        if app and app["apiVersion"] == APPLICATION.api_version:
            self.labels = app["metadata"].get("labels", {}) | self.labels
            self.labels[APP_NAME] = self.name
            self.labels[SUBMISSION_ID] = str(uuid.uuid4())
            self.labels["sparkoperator.k8s.io/launched-by-spark-operator"] = "true"
        elif app:
            self.labels[APACHE_APP_NAME] = self.name

    def driver(self, **details):
        owners = [owner(self.app)] if self.app else []
        return self._pod("driver", f"{self.name}-driver", {}, owners, **details)

    def executor(self, driver=None, **details):
        """The next executor, owned by the stored driver pod if there is one."""
        self.executors += 1
        labels = {
            "spark-exec-id": str(self.executors),
            "spark-exec-resourceprofile-id": "0",
        }
        owners = [owner(self.app, controller=False)] if self.app else []
        owners += [owner(driver)] if driver else []
        name = f"{self.name}-{self.id[-6:]}-exec-{self.executors}"
        return self._pod("executor", name, labels, owners, **details)

    def _pod(self, role, name, own_labels, owners, labels=None, annotations=None, **spec):
        size = {key: spec.pop(key) for key in ("cpu", "memory", "env") if key in spec}
        containers = [
            *spec.pop("sidecars", []),
            container(f"spark-kubernetes-{role}", **size),
        ]
        labels = {**self.labels, "spark-role": role, **own_labels, **(labels or {})}
        annotations = {**self.annotations, **(annotations or {})} or None
        spec = {"schedulerName": self.scheduler, "containers": containers, **spec}
        return pod(name, labels, annotations, owners, **spec)


def group(name, owners=None, labels=None, annotations=None, phase=None, kind=GROUP, **spec):
    status = {"phase": phase} if phase else None
    spec = {"minMember": 1, **spec}
    return resource(kind, name, labels, annotations, owners, spec=spec, status=status)


def queue(name, annotations=None, **spec):
    return resource(QUEUE, name, None, annotations, spec={"weight": 1, **spec})


def node(name, cpu="1000", memory="4000Gi", **more):
    resources = {"cpu": cpu, "memory": memory, "pods": "5000", **more}
    ready = [{"type": "Ready", "status": "True"}]
    status = {"capacity": resources, "allocatable": resources, "conditions": ready}
    labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
    return resource(NODE, name, labels, status=status)
