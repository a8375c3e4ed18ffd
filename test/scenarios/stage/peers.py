"""Runs Volcano, YuniKorn and the Spark operator from the directory in $PEERS."""

import contextlib
import os
import re
from pathlib import Path

import pytest
import yaml
from harness import build
from harness.api import CONFIG_MAP, QUEUE, WEBHOOK_CONFIGURATION
from harness.control_plane import load_yaml
from harness.process import REPO, Process, eventually, free_port, listening
from harness.spark_operator import encoded, store_certificate

PEERS = Path(os.environ.get("PEERS", "peers")).resolve()
SCHEDULE_PERIOD = 0.2
# For a JVM that lives for seconds, which the optimising compiler would double.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def peer(name):
    if not (PEERS / name).exists():
        pytest.skip(f"{PEERS / name} does not exist; see docs/scenarios.md")
    return PEERS / name


def volcano_releases():
    names = [path.name.removeprefix("volcano-") for path in PEERS.glob("volcano-*.*.*")]
    return sorted(names, key=version)


def version(release):
    return tuple(int(number) for number in re.findall(r"\d+", release))


@contextlib.contextmanager
def running(cluster, argv, env=None):
    """Runs a program against the cluster, and fails the test if it dies on the way."""
    log = cluster.directory / f"{Path(argv[0]).name}.log"
    env = {
        "KUBECONFIG": str(cluster.kubeconfig),
        "DEBUG_SOCKET_DIR": str(cluster.directory),
        **(env or {}),
    }
    process = Process(argv, log, env)
    try:
        yield process
        assert process.running, f"{argv[0]} died:\n{process.output()[-4000:]}"
    finally:
        process.stop()


def manifests(directory):
    """The objects in a directory's YAML files."""
    return [obj for path in sorted(directory.glob("*.yaml")) for obj in load_yaml(path.read_text())]


def install_crds(cluster, objects):
    """Each replaces any CRD of the same name, such as a stand-in from test/e2e/crds."""
    crds = [obj for obj in objects if obj["kind"] == "CustomResourceDefinition"]
    for spec in [cluster.api.apply(crd)["spec"] for crd in crds]:
        eventually(lambda spec=spec: is_discoverable(cluster, spec), 60)


def is_discoverable(cluster, spec):
    """Discovery lists a kind a little after it is served, and the peers exit if it does not."""
    response = cluster.api.http.get(
        f"{cluster.url}/apis/{spec['group']}/{spec['versions'][0]['name']}", timeout=20
    )
    resources = response.json()["resources"] if response.ok else []
    return any(resource["name"] == spec["names"]["plural"] for resource in resources)


class Volcano:
    """One release, set up as its own installation manifest says."""

    def __init__(self, cluster, release):
        self.cluster, self.release = cluster, release
        self.directory = peer(f"volcano-{release}")
        self.has_gangreclaim = version(release) >= (1, 15)
        self.reclaim_ignores_quota = version(release) >= (1, 14)
        self._manifest = load_yaml((self.directory / "volcano-development.yaml").read_text())

    def _run(self, program, *flags):
        argv = [self.directory / program, f"--kubeconfig={self.cluster.kubeconfig}", *flags]
        return running(self.cluster, argv)

    @contextlib.contextmanager
    def installed(self):
        """The CRDs, the admission server and the controller. Each test starts its own scheduler."""
        install_crds(self.cluster, self._manifest)
        port = free_port()
        with self._admission_server(port) as admission:
            admission.wait_until(lambda: listening(port))
            with self._run("vc-controller-manager", "--leader-elect=false"):
                yield self

    def _admission_server(self, port):
        url, paths = f"https://127.0.0.1:{port}", []
        for obj in self._manifest:
            if obj["kind"].endswith("WebhookConfiguration"):
                for hook in obj["webhooks"]:
                    paths.append(hook["clientConfig"]["service"]["path"])
                    hook["clientConfig"] = {"url": url + paths[-1]}
                self.cluster.api.create(obj)
        return self._run(
            "vc-webhook-manager",
            "--listen-address=127.0.0.1",
            f"--port={port}",
            f"--webhook-url={url}",
            f"--enabled-admission={','.join(paths)}",
            f"--ca-cert-file={self.cluster.cert}",
            f"--tls-cert-file={self.cluster.cert}",
            f"--tls-private-key-file={self.cluster.key}",
        )

    def stock_configuration(self):
        (text,) = (
            obj["data"]["volcano-scheduler.conf"]
            for obj in self._manifest
            if "volcano-scheduler.conf" in obj.get("data", {})
        )
        return yaml.safe_load(text)

    def documented_configuration(self):
        """What docs/reclaim.md recommends for this release, so that the page cannot go stale."""
        page = (REPO / "docs/reclaim.md").read_text()
        base, newer = map(yaml.safe_load, re.findall(r"```yaml\n(actions:.*?)```", page, re.DOTALL))
        return base | newer if self.has_gangreclaim else base

    @contextlib.contextmanager
    def scheduler(self, configuration):
        path = self.cluster.directory / "scheduler" / "volcano-scheduler.conf"
        path.parent.mkdir(exist_ok=True)
        path.write_text(yaml.safe_dump(configuration))
        flags = [f"--scheduler-conf={path}", f"--schedule-period={SCHEDULE_PERIOD}s"]
        with self._run("vc-scheduler", "--leader-elect=false", *flags) as process:
            process.wait_until(lambda: self.cluster.api.get(QUEUE, "default"))
            yield process


def yunikorn(cluster):
    """With its default queues: root, under which it creates any queue that is named."""
    config = build.resource(
        CONFIG_MAP, "yunikorn-configs", data={"service.schedulingInterval": "200ms"}
    )
    cluster.api.apply(build.merge(config, {"metadata": {"namespace": "default"}}))
    return running(cluster, [peer("yunikorn-scheduler")], {"NAMESPACE": "default"})


def spark_home():
    if "SPARK_HOME" not in os.environ:
        pytest.skip("SPARK_HOME is not set; see docs/scenarios.md")
    return Path(os.environ["SPARK_HOME"])


def add_feature_step(monkeypatch):
    """Puts VolcanoFeatureStep on the class path of every Spark that the test starts."""
    monkeypatch.setenv("SPARK_DIST_CLASSPATH", f"{peer('volcano-feature-step')}/*")


def spark_environment(cluster):
    return {
        "SPARK_HOME": str(spark_home()),
        "KUBECONFIG": str(cluster.kubeconfig),
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(cluster.port),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_SUBMIT_OPTS": QUICK_JVM,
    }


class Operator:
    """The Kubeflow Spark operator, which runs the real spark-submit."""

    def __init__(self, cluster):
        self.cluster, self.binary = cluster, peer("spark-operator")
        install_crds(cluster, manifests(peer("spark-operator-crds")))
        self._cert = store_certificate(cluster)

    def _run(self, command, namespace, *flags):
        argv = [self.binary, command, "start", f"--namespaces={namespace}", *flags]
        env = spark_environment(self.cluster)
        return running(self.cluster, [*argv, "--health-probe-bind-address=0"], env)

    def controller(self, namespace, *flags):
        # Each thread runs a JVM. With ten on a small machine, their connections time out.
        return self._run("controller", namespace, "--controller-threads=2", *flags)

    @contextlib.contextmanager
    def webhook(self, ns, name):
        """The API server calls webhook configurations in the order of their names."""
        port, api = free_port(), self.cluster.api
        flags = [f"--webhook-port={port}", f"--webhook-cert-dir={self.cluster.directory}/operator"]
        with self._run("webhook", ns.name, "--enable-cert-manager", *flags) as process:
            process.wait_until(lambda: listening(port))
            configuration = api.create(self._webhook_configuration(name, port))
            try:
                eventually(lambda: self._sets_defaults(ns), 30)
                yield process
            finally:
                api.delete(configuration)

    @staticmethod
    def _sets_defaults(ns):
        probe = build.application("probe", None, batchScheduler=None, executor={"instances": None})
        return "instances" in ns.create(probe, dryRun="All")["spec"]["executor"]

    def _webhook_configuration(self, name, port):
        def hook(group, api_version, kind, operations, **more):
            path = f"mutate-{group.replace('.', '-')}-{api_version}-{kind}"
            rule = {"apiGroups": [group], "apiVersions": [api_version], "resources": [kind + "s"]}
            return {
                "name": f"{kind}.sparkoperator.k8s.io",
                "clientConfig": {
                    "url": f"https://127.0.0.1:{port}/{path}",
                    "caBundle": encoded(self._cert),
                },
                "rules": [{**rule, "operations": operations}],
                "sideEffects": "None",
                "admissionReviewVersions": ["v1"],
                **more,
            }

        launched = {"matchLabels": {"sparkoperator.k8s.io/launched-by-spark-operator": "true"}}
        hooks = [
            hook("", "v1", "pod", ["CREATE"], objectSelector=launched),
            hook("sparkoperator.k8s.io", "v1beta2", "sparkapplication", ["CREATE", "UPDATE"]),
        ]
        return build.resource(WEBHOOK_CONFIGURATION, name, webhooks=hooks)
