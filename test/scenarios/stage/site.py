"""One test's nodes, queues, programs and jobs."""

import contextlib
import itertools
import subprocess
import time
from os import environ

from harness import build
from harness.api import APPLICATION, CONNECT, GROUP, NODE, POD, Kind
from harness.chart import Chart
from harness.namespace import Namespace
from harness.process import eventually
from harness.webhook import Webhook

from . import peers
from .simulator import Simulator

RESOURCE_QUOTA = Kind("v1", "ResourceQuota")
# Only a failing test waits this long.
PATIENCE = int(environ.get("PATIENCE", "240"))
# What has not changed for this many scheduling cycles is taken to be final.
STEADY_CYCLES = 15


def until(check):
    __tracebackhide__ = True
    return eventually(check, PATIENCE)


def becomes(observe, expected):
    __tracebackhide__ = True

    def is_so():
        assert (found := observe()) == expected, f"{found} is not {expected}"
        return True

    until(is_so)


def settles(observe, expected):
    """Waits until observe() gives what is expected, and goes on giving it."""
    __tracebackhide__ = True
    since = None

    def steady():
        nonlocal since
        started, since = since or time.monotonic(), None
        assert (found := observe()) == expected, f"{found} is not {expected}"
        since = started
        return time.monotonic() - started > STEADY_CYCLES * peers.SCHEDULE_PERIOD

    until(steady)


def size(cpu, gibibytes):
    return {"cpu": str(cpu), "memory": f"{gibibytes}Gi"}


class Site(contextlib.ExitStack):
    """Whatever a method starts or creates lasts until the test ends."""

    def __init__(self, cluster, operator, volcano=None):
        super().__init__()
        self.cluster, self.api = cluster, cluster.api
        self.volcano, self._operator = volcano, operator
        self.ns = Namespace(cluster)
        self._queues, self._scheduler = [], None
        self.cluster_wide = []  # further objects to delete at the end, last first
        self._node_numbers = itertools.count()
        self.callback(self._clear)
        self.simulator = Simulator(self.ns)

    def __exit__(self, *details):
        # It goes first, since its pods cannot be admitted once a webhook has stopped.
        self.callback(self.simulator.stop)
        return super().__exit__(*details)

    def _clear(self):
        # A terminating namespace refuses the pod of a spark-submit that outlives its test.
        self.api.delete(self.ns.object)
        for kind in (APPLICATION, CONNECT, *self.cluster.kinds, POD):
            self.api.delete_all(kind, self.ns.name)
        if self.volcano:
            self.api.delete_all(GROUP, self.ns.name)
        for obj in reversed(self._queues + self.cluster_wide):
            until(lambda obj=obj: self.api.delete(obj) or True)
        self.api.delete_all(NODE)

    def neighbour(self):
        """Another namespace of the same cluster, with a simulator of its own."""
        return self.enter_context(Site(self.cluster, self._operator, self.volcano))

    def nodes(self, count, cpu, memory="64Gi", taints=None, labels=None, **more):
        """Adds that many nodes, and returns their names. `more` are further resources."""
        names = [f"node-{next(self._node_numbers)}" for _ in range(count)]
        for name in names:
            node = build.node(name, str(cpu), memory, **more)
            self.api.create(
                build.merge(
                    node, {"metadata": {"labels": labels or {}}, "spec": {"taints": taints}}
                )
            )
        return names

    def quota(self, name, hard):
        """The API server refuses every pod until the quota controller has counted what is used."""
        quota = self.ns.create(build.resource(RESOURCE_QUOTA, name, spec={"hard": hard}))
        until(lambda: self.api.reread(quota)["status"].get("used"))

    def limit_range(self, **limits):
        """For each container."""
        spec = {"limits": [{"type": "Container", **limits}]}
        return self.ns.create(build.resource(Kind("v1", "LimitRange"), "limits", spec=spec))

    def queue(self, name, **spec):
        """Volcano's admission server refuses a child until it has seen the parent."""
        queue = until(lambda: self.api.create(build.queue(name, **spec)))
        self._queues.append(queue)
        until(lambda: self.api.reread(queue).get("status", {}).get("state") == "Open")
        return queue

    def start_volcano(self, configuration):
        self._scheduler = self.enter_context(contextlib.ExitStack())
        self._scheduler.enter_context(self.volcano.scheduler(configuration))

    def stop_volcano(self):
        self._scheduler.close()

    def start_yunikorn(self):
        self.enter_context(peers.yunikorn(self.cluster))

    def start_operator(self, flags=("--enable-batch-scheduler",), first=False):
        """`first` has the API server call the operator's webhook before spark-gang's."""
        name = "a-spark-operator" if first else "z-spark-operator"
        self.enter_context(self._operator.webhook(self.ns, name))
        self.enter_context(self._operator.controller(self.ns.name, *flags))

    def start_spark_gang(self, *flags, values=None):
        """`values` are the chart's, and give the hooks. They do not become flags."""
        chart = Chart(self.cluster, values)
        self.callback(chart.unregister)
        return self.enter_context(Webhook(chart, *flags)).register()

    def submit(self, name, queue, **changes):
        """Creates a SparkApplication. Keyword arguments are merged into its spec."""
        return self.ns.create(build.application(name, queue, **changes))

    def spark_submit(self, name, conf, program="job.jar"):
        """Runs spark-submit itself, in cluster mode, with Volcano as the pods' scheduler."""
        conf = {
            "spark.kubernetes.namespace": self.ns.name,
            "spark.kubernetes.container.image": build.IMAGE,
            "spark.kubernetes.scheduler.name": "volcano",
            "spark.kubernetes.submission.waitAppCompletion": "false",
            **conf,
        }
        argv = [peers.spark_home() / "bin/spark-submit", "--master", f"k8s://{self.cluster.url}"]
        argv += ["--deploy-mode", "cluster", "--name", name, "--class", "com.example.Job"]
        argv += [word for item in conf.items() for word in ("--conf", "=".join(item))]
        done = subprocess.run(
            [*argv, f"local:///opt/app/{program}"],
            env={**environ, **peers.spark_environment(self.cluster)},
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done.stderr

    def pods(self, *jobs):
        return [self.simulator.pods(job) for job in jobs]

    def state(self, name):
        status = self.ns.get(APPLICATION, name).get("status", {})
        return status.get("applicationState", {}).get("state")

    def phase(self, name):
        """Of an application's group."""
        group = self.ns.get(GROUP, f"spark-{name}-pg") or {}
        return group.get("status", {}).get("phase")

    def group_of(self, job):
        """The Volcano group of the job's newest pod."""
        name = self.simulator.history_of(job)[-1]["metadata"]["annotations"][build.GROUP_NAME]
        return self.ns.get(GROUP, name)

    def messages(self, reason):
        """Of spark-gang's Events with this reason."""
        return [event["message"] for event in self.ns.events() if event["reason"] == reason]

    def queues_of_groups(self):
        return {name: group["spec"]["queue"] for name, group in self.ns.groups().items()}
