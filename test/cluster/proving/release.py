"""spark-gang's Helm release."""

import json

from harness import build
from harness.release import CHART

from .cluster import PATIENCE, until

REPLICAS = "app.kubernetes.io/name=spark-gang"
NOBODY = [{"ipBlock": {"cidr": "192.0.2.0/24"}}]
CLUSTER_WIDE = (
    "clusterroles,clusterrolebindings,mutatingwebhookconfigurations,validatingadmissionpolicies,"
    "validatingadmissionpolicybindings,flowschemas,prioritylevelconfigurations"
)
API_SERVICE = "kubernetes.io/service-name=kubernetes"


class Release:
    """`name` is also that of its namespace. It hooks only the namespace `jobs`."""

    def __init__(self, cluster, name, jobs, image, with_kueue):
        self.cluster, self.name = cluster, name
        self.selector = f"app.kubernetes.io/instance={name}"
        self.values = {
            "image": image,
            "namespaces": [jobs],
            "kueue": {"enabled": with_kueue},
            "networkPolicy": {"enabled": True, "metricsFrom": NOBODY},
        }
        port = self.cluster.list("endpointslices", "-n", "default", "-l", API_SERVICE)[0]["ports"]
        self.values["networkPolicy"]["apiServerPorts"] = sorted({443, port[0]["port"]})

    def helm(self, verb, *arguments, **options):
        where = [self.name, "-n", self.name, f"--timeout={PATIENCE}s"]
        return self.cluster.helm(verb, *where, *arguments, **options)

    def deploy(self, *flags, chart=CHART, **changes):
        values = json.dumps(build.merge(self.values, changes))
        self.helm("upgrade", chart, "--install", "--values=-", *flags, stdin=values)

    def install(self, **options):
        """Helm's wait ends when the replicas are ready, a moment before the Service has them."""
        self.deploy("--wait", **options)
        until(lambda: self.helm("test", check=False).returncode == 0)

    def is_installed(self):
        return self.cluster.helm("status", self.name, "-n", self.name, check=False).returncode == 0

    def pods(self, selector=REPLICAS):
        return self.cluster.list("pods", "-n", self.name, "-l", selector)

    def leftovers(self):
        """The names of its objects, in every namespace and in none."""
        kinds = f"all,serviceaccounts,roles,rolebindings,networkpolicies,{CLUSTER_WIDE}"
        return self.cluster.kubectl(
            "get", kinds, "-A", "-l", self.selector, "-oname"
        ).stdout.split()

    def remove(self):
        """Also what a failed hook has left outside the namespace."""
        if self.is_installed():
            self.helm("uninstall", check=False)
        self.cluster.kubectl("delete", CLUSTER_WIDE, "-l", self.selector)
