"""How to find each scheduler, ask for it, and read what is reserved there."""

from harness import build
from harness.api import CLUSTER_QUEUE, FLAVOR, LOCAL_QUEUE, QUEUE
from harness.kueue import GATED_JOB, QUEUE_LABEL

from .jobs import POD_SIZE


class Scheduler:
    """`name` is that of the test's namespace, and of the queue that it makes."""

    scheduler_name = None
    reserves = True

    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name
        self.labels, self.annotations = {}, {}

    def queues(self, _limits):
        """The objects that must exist before a job can ask."""
        return []


class Volcano(Scheduler):
    scheduler_name, groups = "volcano", "podgroups.scheduling.volcano.sh"

    def __init__(self, cluster, name):
        super().__init__(cluster, name)
        self.annotations = {build.QUEUE_NAME: name}

    def is_installed(self):
        return self.cluster.serves(self.groups)

    def queues(self, limits):
        return [build.resource(QUEUE, self.name, spec={"capability": limits})]

    def has_joined(self, pod):
        return build.GROUP_NAME in pod["metadata"].get("annotations", {})

    def reserved(self):
        specs = [group["spec"] for group in self.cluster.list(self.groups, "-n", self.name)]
        assert [spec["queue"] for spec in specs] in ([], [self.name])
        return build.total(*(spec.get("minResources") for spec in specs))


class Kueue(Scheduler):
    def __init__(self, cluster, name):
        super().__init__(cluster, name)
        self.labels = {QUEUE_LABEL: name}

    def is_installed(self):
        return self.cluster.serves("workloads.kueue.x-k8s.io")

    def queues(self, limits):
        quotas = [{"name": name, "nominalQuota": amount} for name, amount in limits.items()]
        flavors = [{"name": self.name, "resources": quotas}]
        spec = {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self.name}},
            "resourceGroups": [{"coveredResources": list(limits), "flavors": flavors}],
        }
        local = build.resource(LOCAL_QUEUE, self.name, spec={"clusterQueue": self.name})
        return [
            build.resource(FLAVOR, self.name),
            build.resource(CLUSTER_QUEUE, self.name, spec=spec),
            build.merge(local, {"metadata": {"namespace": self.name}}),
        ]

    def has_joined(self, pod):
        return GATED_JOB in pod["metadata"]["labels"]

    def reserved(self):
        (queue,) = self.cluster.list("localqueues.kueue.x-k8s.io", "-n", self.name)
        (flavor,) = queue["status"]["flavorsReservation"]
        return build.amounts({each["name"]: each["total"] for each in flavor["resources"]})


class Coscheduling(Scheduler):
    scheduler_name, reserves = "scheduler-plugins-scheduler", False

    def is_installed(self):
        return self.cluster.serves("podgroups.scheduling.x-k8s.io")

    def has_joined(self, pod):
        return "scheduling.x-k8s.io/pod-group" in pod["metadata"]["labels"]


class YuniKorn(Scheduler):
    """Its placeholders are gone once a job runs, so there is no reservation to read."""

    scheduler_name, reserves = "yunikorn", False

    def __init__(self, cluster, name):
        super().__init__(cluster, name)
        self.annotations = {"spark-gang/executors": "1"}
        self.annotations |= {f"spark-gang/executor-{key}": POD_SIZE[key] for key in POD_SIZE}

    def is_installed(self):
        selector = "--field-selector=metadata.name=yunikorn-scheduler"
        return bool(self.cluster.list("deployments", "--all-namespaces", selector))

    def has_joined(self, pod):
        return "yunikorn.apache.org/task-group-name" in pod["metadata"].get("annotations", {})


SCHEDULERS = [Volcano, Kueue, Coscheduling, YuniKorn]
