"""Kueue with its webhooks, and Kueue as a scheduler with the members that schedulers.py describes."""

import contextlib

import yaml
from harness import build
from harness.api import SECRET, Kind, answers, session
from harness.control_plane import ControlPlane, load_yaml, openssl
from harness.process import free_port
from harness.spark_operator import encoded

from . import peers
from .job import Job
from .ledger import API, WORKLOAD, Ledger, has
from .schedulers import Volcano
from .site import until

CLUSTER_QUEUE = Kind(API, "ClusterQueue")
LOCAL_QUEUE = Kind(API, "LocalQueue")
FLAVOR = Kind(API, "ResourceFlavor")
PRIORITY_CLASS = Kind(API, "WorkloadPriorityClass")
ADMISSION_CHECK = Kind(API, "AdmissionCheck")
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"
NAMESPACE = "kueue-system"
UNLIMITED = {"cpu": "1000", "memory": "4000Gi", "nvidia.com/gpu": "100"}


class Manager(contextlib.ExitStack):
    """Kueue's one program, with its pod integration on. `settings` go into its configuration."""

    def __init__(self, cluster, **settings):
        super().__init__()
        self.cluster, self._binary = cluster, peers.peer("kueue")
        self._port, self._health_port = free_port(), free_port()
        self._directory = cluster.directory / "kueue"
        self._settings = settings

    def __enter__(self):
        self._store_certificate()
        self._install()
        path = self._directory / "configuration.yaml"
        path.write_text(yaml.safe_dump(build.merge(self._configuration(), self._settings)))
        argv = [self._binary, f"--config={path}"]
        process = self.enter_context(peers.running(self.cluster, argv))
        ready = f"http://127.0.0.1:{self._health_port}/readyz"
        try:
            process.wait_until(lambda: answers(session(), ready))
        except BaseException:
            self.close()
            raise
        return self

    def _configuration(self):
        return {
            "apiVersion": "config.kueue.x-k8s.io/v1beta2",
            "kind": "Configuration",
            "namespace": NAMESPACE,
            "health": {"healthProbeBindAddress": f"127.0.0.1:{self._health_port}"},
            "metrics": {"bindAddress": "0"},
            "webhook": {"host": "127.0.0.1", "port": self._port, "certDir": str(self._directory)},
            "leaderElection": {"leaderElect": False},
            "integrations": {"frameworks": ["batch/job", "pod"]},
            "featureGates": {"VisibilityOnDemand": False},
        }

    def _store_certificate(self):
        """Kueue keeps one that has its own names. This one is also good for loopback."""
        self._directory.mkdir()
        cert, key = self._directory / "tls.crt", self._directory / "tls.key"
        names = f"IP:127.0.0.1,DNS:kueue-ca,DNS:kueue-webhook-service.{NAMESPACE}.svc"
        openssl("genrsa", "-traditional", "-out", key, "2048")
        openssl(
            *("req", "-x509", "-days", "3650", "-key", key, "-out", cert, "-subj", "/CN=kueue-ca"),
            *("-addext", f"subjectAltName={names}"),
        )
        data = {f"{name}{f.suffix}": encoded(f) for name in ("ca", "tls") for f in (cert, key)}
        secret = build.resource(SECRET, "kueue-webhook-server-cert", data=data)
        self.cluster.ensure_namespace(NAMESPACE)
        self.cluster.api.create(build.merge(secret, {"metadata": {"namespace": NAMESPACE}}))

    def _install(self):
        """Kueue itself gives the CA to each hook, and does not start unless the CRDs have one."""
        url = f"https://127.0.0.1:{self._port}"
        paths = sorted(peers.peer("kueue-manifests").glob("*.yaml"))
        objects = [obj for path in paths for obj in load_yaml(path.read_text())]
        converter = {"clientConfig": {"url": f"{url}/convert"}, "conversionReviewVersions": ["v1"]}
        for obj in objects:
            if spec := obj.get("spec"):
                spec["versions"] = [each for each in spec["versions"] if each["storage"]]
                spec["conversion"] = {"strategy": "Webhook", "webhook": converter}
            else:
                obj["metadata"]["name"] = f"kueue-{obj['metadata']['name']}"
                for hook in obj["webhooks"]:
                    hook["clientConfig"] = {"url": url + hook["clientConfig"]["service"]["path"]}
                self.cluster.api.create(obj)
        peers.install_crds(self.cluster, objects)


@contextlib.contextmanager
def control_plane(directory, **settings):
    """Gives the arguments of a Site on which Kueue and kube-scheduler run."""
    scheduler = [peers.peer("kube-scheduler"), "--leader-elect=false", "--secure-port=0"]
    with ControlPlane(directory, crds=["apache"], controllers="resourcequota") as cluster:
        operator = peers.Operator(cluster)
        scheduler.append(f"--kubeconfig={cluster.kubeconfig}")
        with Manager(cluster, **settings), peers.running(cluster, scheduler):
            # A watch cannot start from before the API server began to cache the kind.
            until(lambda: cluster.api.list(WORKLOAD, resourceVersion="0") == [])
            cluster.kinds |= {WORKLOAD, LOCAL_QUEUE}
            yield cluster, operator


def create(site, kind, name, **fields):
    """One of Kueue's cluster-wide objects, and its name, which no other test uses."""
    obj = build.resource(kind, f"{name}-{site.ns.name}", **fields)
    # The API server takes a moment to trust Kueue's webhook.
    site.cluster_wide.append(until(lambda: site.api.create(obj)))
    return obj["metadata"]["name"]


def queue(site, name, quotas, **spec):
    """A LocalQueue and its ClusterQueue. `quotas` has the limits of each flavor, in order."""
    flavors = [
        {
            "name": flavor,
            "resources": [
                {"name": resource, "nominalQuota": amount}
                for resource, amount in (UNLIMITED | limits).items()
            ],
        }
        for flavor, limits in quotas.items()
    ]
    groups = [{"coveredResources": list(UNLIMITED), "flavors": flavors}]
    spec |= {"namespaceSelector": {}, "resourceGroups": groups}
    behind = {"clusterQueue": create(site, CLUSTER_QUEUE, name, spec=spec)}
    local = site.ns.create(build.resource(LOCAL_QUEUE, name, spec=behind))
    until(lambda: has(site.api.reread(local), "Active"))
    return local


def start_spark_gang(site, *flags):
    """Returns it with a Ledger, which fails the test at its end if a pod ever went uncounted."""
    webhook = site.start_spark_gang("--kueue", *flags, values={"kueue": {"enabled": True}})
    return webhook, site.enter_context(Ledger(site.ns))


def workloads(site):
    return site.api.list(WORKLOAD, site.ns.name)


def cpu_in_use(site):
    """By Kueue's own account of the namespace's LocalQueues."""
    queues = site.api.list(LOCAL_QUEUE, site.ns.name)
    flavors = [flavor for each in queues for flavor in each["status"].get("flavorsReservation", [])]
    used = [{each["name"]: each["total"] for each in flavor["resources"]} for flavor in flavors]
    return sum(build.amounts(each)["cpu"] for each in used)


def priority(site, value):
    """The labels that give a job this priority."""
    return {PRIORITY_LABEL: create(site, PRIORITY_CLASS, f"priority-{value}", value=value)}


class Kueue:
    """In front of kube-scheduler. Both run for as long as the control plane."""

    name = "default-scheduler"
    batch_scheduler = None
    default_queue = "no queue"

    def start(self, site, quotas=False):
        pass

    def start_spark_gang(self, site):
        start_spark_gang(site)

    def create_queue(self, site, name, limits=None, **spec):
        return queue(site, name, {create(site, FLAVOR, name): limits or {}}, **spec)

    def ask_for(self, queue):
        return {}

    def labels_for(self, queue):
        return {QUEUE_LABEL: queue}

    def queue_of(self, site, pod):
        """That of a Workload which the pod owns, or which has its job's label."""
        for workload in workloads(site):
            if Ledger.stands_for(workload, pod):
                return workload["spec"]["queueName"]
        return self.default_queue

    def prepare_as_operator(self, site, app, job):
        return {"driver": {}, "executor": {}}


class KueueBeforeVolcano(Volcano):
    """A job asks both for a queue of the same name."""

    labels_for = Kueue.labels_for


KUEUE = Kueue()
KUEUE_BEFORE_VOLCANO = KueueBeforeVolcano()
# A driver and two executors, each of 1 cpu.
JOB = Job(2, cores=1, scheduler=KUEUE)
