"""Apache's Spark operator, which builds each driver pod itself, with the Spark library inside it."""

import contextlib

from harness import build
from harness.api import APACHE_APPLICATION, answers, session
from harness.process import free_port

from . import peers
from .site import until


@contextlib.contextmanager
def operator(cluster):
    """For all namespaces. It leaves a driver's executors to the garbage collector, which runs too."""
    program, port = peers.peer("apache-operator"), free_port()
    peers.install_crds(cluster, peers.manifests(peers.peer("apache-operator-crds")))
    settings = {
        "watchedNamespaces": "*",
        # By default it looks at an application between once and five times in 15 seconds.
        "reconciler.rateLimiter.maxLoopForPeriod": 1000,
        "reconciler.intervalSeconds": 1,
        "health.probePort": port,
        "metrics.port": free_port(),
    }
    options = [f"-Dspark.kubernetes.operator.{key}={value}" for key, value in settings.items()]
    env = {"JAVA_TOOL_OPTIONS": " ".join([peers.QUICK_JVM, *options]), "SPARK_USER": "spark"}
    collector = ["kube-controller-manager", f"--kubeconfig={cluster.kubeconfig}"]
    collector += ["--controllers=garbagecollector", "--leader-elect=false", "--secure-port=0"]
    with peers.running(cluster, collector), peers.running(cluster, [program], env) as process:
        process.wait_until(lambda: answers(session(), f"http://127.0.0.1:{port}/readyz"))
        yield
        # Only the operator takes its finalizer off the applications that the tests have deleted.
        until(lambda: not cluster.api.list(APACHE_APPLICATION))


def submit(site, job, **spec):
    """Keyword arguments are merged into the application's spec."""
    conf = job.conf_with_queue() | {
        "spark.app.name": job.name,
        "spark.kubernetes.container.image": build.IMAGE,
    }
    return site.ns.create(build.merge(build.apache_application(job.name, conf), {"spec": spec}))


def states(site, name):
    """Those that the application's present attempt has been in, in order."""
    history = site.ns.get(APACHE_APPLICATION, name).get("status", {})
    history = history.get("stateTransitionHistory", {})
    return [history[number]["currentStateSummary"] for number in sorted(history, key=int)]
