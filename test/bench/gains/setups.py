"""The cluster under each scheduler, and how a job is submitted to it in each setup.

Each queue is due half of the cluster, and may borrow what the other leaves. Nothing is evicted.
"""

import contextlib

from backlog import QUEUES
from harness import build
from harness.api import GROUP
from harness.control_plane import ControlPlane
from stage import kueue, launchers, peers
from stage.driver import mebibytes, pod_memory
from stage.job import marks
from stage.simulator import unless_gone
from stage.site import Site, until

NODE_CPU = 16
MAX_WAIT_SECONDS = 15  # the default, which is as many minutes

WITHOUT, BY_HAND = "without", "by-hand"
MODES = ("auto", "full", "elastic")
SETUPS = (WITHOUT, BY_HAND, *MODES)


def _flags(mode):
    return f"--reservation={mode}", f"--max-wait={MAX_WAIT_SECONDS}s"


def _true_size(job):
    """Of the driver and the first executors. Dynamic allocation needs one to get anywhere."""
    executors, conf = 1 if job.dynamic else job.executors, job.conf()
    driver, executor = (
        mebibytes(pod_memory(conf, role).removesuffix("Mi")) for role in ("driver", "executor")
    )
    return {
        "cpu": str(job.driver_cores + executors * job.cores),
        "memory": f"{driver + executors * executor}Mi",
    }


class OnVolcano(contextlib.ExitStack):
    """The newest release in $PEERS, with its stock configuration."""

    def __init__(self, directory, setup, nodes):
        super().__init__()
        self._directory, self._setup, self._nodes = directory, setup, nodes
        self.cpu = nodes * NODE_CPU

    def start(self):
        cluster = self.enter_context(ControlPlane(self._directory, crds=["apache"]))
        operator = peers.Operator(cluster)
        release = peers.Volcano(cluster, peers.volcano_releases()[-1])
        volcano = self.enter_context(release.installed())
        self.site = site = self.enter_context(Site(cluster, operator, volcano))
        site.nodes(self._nodes, NODE_CPU)
        site.start_volcano(volcano.stock_configuration())
        for name in QUEUES:
            site.queue(name)
        if self._setup in MODES:
            site.start_spark_gang(*_flags(self._setup))

    def submit(self, job, by_operator):
        if self._setup not in MODES:
            job = job._replace(resources=_true_size(job))
        if by_operator:
            launchers.kubeflow(self.site, job)
        elif self._setup == BY_HAND:
            launchers.feature_step(self.site, job)
        else:
            launchers.spark_submit(self.site, job)

    def clean_up(self, job, by_operator):
        """The operator deletes the group of an application that has ended."""
        if by_operator and (group := self.site.ns.get(GROUP, f"spark-{job.name}-pg")):
            unless_gone(self.site.api.delete, group)


class PatientKueue(kueue.Kueue):
    def prepare_as_operator(self, site, app, job):
        """Kueue refuses a pod whose owner it has not seen. The real spark-submit is never so fast."""
        probe = build.pod("probe", job.own_labels(), None, [build.owner(app)])
        until(lambda: site.ns.create(probe, dryRun="All"))
        return super().prepare_as_operator(site, app, job)


class OnKueue(contextlib.ExitStack):
    """Two ClusterQueues in one cohort, in front of kube-scheduler."""

    # That of Kueue's installation manifest.
    CONCURRENCY = {
        "Pod": 5,
        "Workload.kueue.x-k8s.io": 10,
        "LocalQueue.kueue.x-k8s.io": 5,
        "ClusterQueue.kueue.x-k8s.io": 5,
    }
    # A quota that counts only drivers limits the jobs. Four of average size fill half the cluster.
    DRIVERS_BY_HAND = 4

    def __init__(self, directory, setup, nodes):
        super().__init__()
        self._directory, self._setup, self._nodes = directory, setup, nodes
        self.cpu = nodes * NODE_CPU

    def start(self):
        controller = {"groupKindConcurrency": self.CONCURRENCY}
        arguments = self.enter_context(kueue.control_plane(self._directory, controller=controller))
        self.site = site = self.enter_context(Site(*arguments))
        site.nodes(self._nodes, NODE_CPU)
        flavor = kueue.create(site, kueue.FLAVOR, "nodes")
        cpu = self.DRIVERS_BY_HAND if self._setup == BY_HAND else self.cpu // len(QUEUES)
        for name in QUEUES:
            kueue.queue(site, name, {flavor: {"cpu": str(cpu)}}, cohortName="all")
        if self._setup in MODES:
            values = {"kueue": {"enabled": True}}
            site.start_spark_gang("--kueue", *_flags(self._setup), values=values)

    def submit(self, job, by_operator):
        job = job._replace(scheduler=PatientKueue())
        if self._setup not in MODES:
            roles = ["driver"] if self._setup == BY_HAND else ["driver", "executor"]
            job = job._replace(settings=marks("label", job.own_labels(), roles))
        (launchers.kubeflow if by_operator else launchers.spark_submit)(self.site, job)

    def clean_up(self, job, by_operator):
        pass


SCHEDULERS = {"Volcano": OnVolcano, "Kueue": OnKueue}
