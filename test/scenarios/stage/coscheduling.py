"""The coscheduling plugin of scheduler-plugins, with the members that schedulers.py describes."""

import yaml
from harness.api import COSCHEDULING_GROUP, answers, session
from harness.process import free_port

from . import peers
from .job import QUEUE
from .site import until

GROUP_LABEL = "scheduling.x-k8s.io/pod-group"


def groups(site):
    return site.ns.groups(COSCHEDULING_GROUP)


class Coscheduling:
    """A second scheduler, named and configured as its own chart does it."""

    name = batch_scheduler = "scheduler-plugins-scheduler"
    default_queue = QUEUE

    def install(self, cluster):
        peers.install_crds(cluster, peers.manifests(peers.peer("coscheduling")))
        until(lambda: cluster.api.list(COSCHEDULING_GROUP, resourceVersion="0") is not None)
        cluster.kinds.add(COSCHEDULING_GROUP)

    def start(self, site, quotas=False):
        """It knows nothing of ResourceQuotas."""
        cluster, directory = site.cluster, peers.peer("coscheduling")
        path = cluster.directory / "coscheduling.yaml"
        path.write_text(yaml.safe_dump(self._configuration(cluster)))
        port = free_port()
        scheduler = [directory / "scheduler", f"--config={path}", "--secure-port=0"]
        controller = [directory / "controller", "--metricsAddr=0", f"--probeAddr=127.0.0.1:{port}"]
        for argv in (scheduler, controller):
            site.enter_context(peers.running(cluster, argv))
        until(lambda: answers(session(), f"http://127.0.0.1:{port}/readyz"))

    def _configuration(self, cluster):
        plugins = {"enabled": [{"name": "Coscheduling"}], "disabled": [{"name": "PrioritySort"}]}
        profile = {
            "schedulerName": self.name,
            "plugins": {"multiPoint": plugins},
            "pluginConfig": [{"name": "Coscheduling", "args": {"permitWaitingTimeSeconds": 10}}],
        }
        return {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": False},
            "clientConnection": {"kubeconfig": str(cluster.kubeconfig)},
            "profiles": [profile],
        }

    def start_spark_gang(self, site):
        return site.start_spark_gang()

    def create_queue(self, site, name, limits=None):
        assert not limits, "it has no queues"

    def ask_for(self, queue):
        return {}

    def labels_for(self, queue):
        return {}

    def queue_of(self, site, pod):
        """With no queues, no job can be in the wrong one."""
        return self.default_queue


COSCHEDULING = Coscheduling()
