"""Kueue with its webhooks, and Kueue as a scheduler with the members that schedulers.py describes."""

import contextlib
import secrets
import time

import yaml
from harness import build
from harness.api import SECRET, Kind, answers, session
from harness.control_plane import ControlPlane, openssl
from harness.process import free_port
from harness.spark_operator import encoded

from . import peers
from .job import Job
from .ledger import API, HOSTNAME, PREFIX, WORKLOAD, Ledger, has
from .schedulers import Volcano
from .simulator import unless_gone
from .site import until

CLUSTER_QUEUE = Kind(API, "ClusterQueue")
LOCAL_QUEUE = Kind(API, "LocalQueue")
FLAVOR = Kind(API, "ResourceFlavor")
PRIORITY_CLASS = Kind(API, "WorkloadPriorityClass")
ADMISSION_CHECK = Kind(API, "AdmissionCheck")
COHORT = Kind(API, "Cohort")
PROVISIONING_REQUEST = Kind("autoscaling.x-k8s.io/v1", "ProvisioningRequest")
QUEUE_LABEL = f"{PREFIX}queue-name"
PRIORITY_LABEL = f"{PREFIX}priority-class"
ZONE, POOL = "topology.kubernetes.io/zone", {"pool": "spark"}
FAIR_SHARING = {"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]}
NAMESPACE = "kueue-system"
UNLIMITED = {"cpu": "1000", "memory": "4000Gi", "nvidia.com/gpu": "100"}


class Manager(contextlib.ExitStack):
    """Kueue's one program, with its pod integration on. `settings` go into its configuration."""

    def __init__(self, cluster, **settings):
        super().__init__()
        self.cluster, self._binary = cluster, peers.peer("kueue")
        self._port, self._health_port = free_port(), free_port()
        self._directory = cluster.directory / "kueue"
        self._settings = None
        self._store_certificate()
        self._install()
        try:
            self.configure(settings)
        except BaseException:
            self.close()
            raise

    def configure(self, settings):
        """Runs it with these merged into its configuration. Any change takes a restart."""
        if settings == self._settings:
            return
        self._settings = None
        self.close()
        path = self._directory / "configuration.yaml"
        path.write_text(yaml.safe_dump(build.merge(self._configuration(), settings)))
        argv = [self._binary, f"--config={path}"]
        process = self.enter_context(peers.running(self.cluster, argv))
        process.wait_until(
            lambda: answers(session(), f"http://127.0.0.1:{self._health_port}/readyz")
        )
        # A watch cannot start from before the API server began to cache the kind.
        until(lambda: self.cluster.api.list(WORKLOAD, resourceVersion="0") is not None)
        self._settings = settings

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
        objects = peers.manifests(peers.peer("kueue-manifests"))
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
def control_plane(directory):
    """With kube-scheduler. Gives its Manager, and the arguments of a Site."""
    scheduler = [peers.peer("kube-scheduler"), "--leader-elect=false", "--secure-port=0"]
    controllers = "resourcequota,resourceclaim-controller"
    with ControlPlane(directory, crds=["apache"], controllers=controllers) as cluster:
        scheduler.append(f"--kubeconfig={cluster.kubeconfig}")
        peers.install_crds(cluster, [_schemaless_crd(PROVISIONING_REQUEST)])
        operator = peers.Operator(cluster)
        with Manager(cluster) as manager, peers.running(cluster, scheduler):
            cluster.kinds |= {WORKLOAD, LOCAL_QUEUE}
            yield manager, (cluster, operator)


def _schemaless_crd(kind):
    group, version = kind.api_version.split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {"name": version, "served": True, "storage": True, "schema": schema}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind.kind, "plural": kind.plural},
        "versions": [served | {"subresources": {"status": {}}}],
    }
    crd = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
    return build.resource(crd, f"{kind.plural}.{group}", spec=spec)


def create(site, kind, name, **fields):
    """One of Kueue's cluster-wide objects, and its name, which no other test uses."""
    obj = build.resource(kind, f"{name}-{site.ns.name}", **fields)
    # The API server takes a moment to trust Kueue's webhook.
    site.cluster_wide.append(until(lambda: site.api.create(obj)))
    return obj["metadata"]["name"]


def resource_groups(quotas):
    """`quotas` has the limits of each flavor, in order.

    A limit is an amount, the fields of a quota, or None for a resource that is not covered.
    """

    def spell(name, limit):
        return {"name": name} | (limit if isinstance(limit, dict) else {"nominalQuota": limit})

    flavors = [
        {
            "name": name,
            "resources": [spell(*each) for each in build.merge(UNLIMITED, limits).items()],
        }
        for name, limits in quotas.items()
    ]
    covered = [each["name"] for each in flavors[0]["resources"]]
    return [{"coveredResources": covered, "flavors": flavors}]


def queue(site, name, quotas, is_active=True, **spec):
    """A LocalQueue, which it returns, and its ClusterQueue."""
    spec = {"namespaceSelector": {}, "resourceGroups": resource_groups(quotas)} | spec
    behind = {"clusterQueue": create(site, CLUSTER_QUEUE, name, spec=spec)}
    local = site.ns.create(build.resource(LOCAL_QUEUE, name, spec=behind))
    until(lambda: not is_active or has(site.api.reread(local), "Active"))
    return local


def change(site, kind, name, **spec):
    """Of an object that create() made."""
    site.api.patch(build.resource(kind, f"{name}-{site.ns.name}"), {"spec": spec})


def cohort(site, flavor, cpus, **spec):
    """Queues that lend to each other and take back what they lent. `cpus` has each one's quota."""
    spec = {"cohortName": site.ns.name, "preemption": {"reclaimWithinCohort": "Any"}} | spec
    for name, cpu in cpus.items():
        queue(site, name, {flavor: {"cpu": str(cpu)}}, **spec)


def topology(site):
    """The spec of a flavor for the nodes that zone() adds, which Kueue assigns pods to."""
    levels = [{"nodeLabel": ZONE}, {"nodeLabel": HOSTNAME}]
    name = create(site, Kind(API, "Topology"), "zones", spec={"levels": levels})
    return {"nodeLabels": POOL, "topologyName": name}


def zone(site, name, count, cpu, **more):
    return site.nodes(count, cpu, labels=POOL | {ZONE: name}, **more)


def checks(name, **rule):
    """The part of a ClusterQueue's spec that has this admission check."""
    return {"admissionChecksStrategy": {"admissionChecks": [{"name": name, **rule}]}}


def holds(site, *conditions):
    """A status's conditions, all true."""
    since = site.ns.object["metadata"]["creationTimestamp"]
    return [
        {"type": each, "status": "True", "reason": each, "message": "", "lastTransitionTime": since}
        for each in conditions
    ]


class Provisioner:
    """An admission check of Kueue's own controller, and an autoscaler that grants its requests."""

    def __init__(self, site):
        self.site, self.is_paused = site, False
        self.granted = {}  # by name
        self._due = 0
        kind = Kind(API, "ProvisioningRequestConfig")
        spec = {"provisioningClassName": "best-effort-atomic-scale-up.autoscaling.x-k8s.io"}
        config = {"apiGroup": "kueue.x-k8s.io", "kind": kind.kind}
        config["name"] = create(site, kind, "grow", spec=spec)
        spec = {"controllerName": f"{PREFIX}provisioning-request", "parameters": config}
        self.check = create(site, ADMISSION_CHECK, "grow", spec=spec)
        site.simulator.on_tick.append(self._grant)

    def _grant(self):
        if self.is_paused or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + 0.3
        for request in self.site.api.list(PROVISIONING_REQUEST, self.site.ns.name):
            if not has(request, "Provisioned"):
                self.granted[request["metadata"]["name"]] = request
                conditions = holds(self.site, "Accepted", "Provisioned")
                unless_gone(self.site.api.set_status, request, conditions=conditions)


def claim(site, queue_name, cpu, value=0):
    """Someone else's Workload, of one pod and with a priority of `value`."""
    container = {"name": "main", "image": build.IMAGE, "resources": {"requests": {"cpu": str(cpu)}}}
    pod = {"containers": [container], "tolerations": [{"operator": "Exists"}]}
    sets = [{"name": "main", "count": 1, "template": {"spec": pod}}]
    spec = {"queueName": queue_name, "priority": value, "podSets": sets}
    return site.ns.create(build.resource(WORKLOAD, f"claim-{secrets.token_hex(3)}", spec=spec))


def is_admitted(site, workload):
    return has(site.api.reread(workload), "Admitted")


def start_spark_gang(site, *flags):
    """Returns it with a Ledger, which fails the test at its end if a pod ever went uncounted."""
    webhook = site.start_spark_gang("--kueue", *flags, values={"kueue": {"enabled": True}})
    return webhook, site.enter_context(Ledger(site.ns))


def workloads(site):
    return site.api.list(WORKLOAD, site.ns.name)


def workload_of(site, job):
    """The job's own, once it has one, whether spark-gang or Kueue made it."""
    driver = until(lambda: site.simulator.history_of(job))[0]
    return until(lambda: [each for each in workloads(site) if Ledger.stands_for(each, driver)])[0]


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
        return start_spark_gang(site)[0]

    def create_queue(self, site, name, limits=None, **spec):
        return queue(site, name, {create(site, FLAVOR, name): limits or {}}, **spec)

    def ask_for(self, queue):
        return {}

    def labels_for(self, queue):
        return {QUEUE_LABEL: queue}

    def queue_of(self, site, pod):
        """That of the Workload which counts the pod."""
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
