"""Kubeflow's SparkConnect: a long-lived server that creates executors in client mode."""

from harness import build, expect, jobs
from harness.api import CONNECT, GROUP
from harness.build import GROUP_NAME, QUEUE_NAME, Run
from harness.process import eventually

CONNECT_NAME = "sparkoperator.k8s.io/connect-name"
SERVER = build.container("spark-kubernetes-driver", "500m", "1Gi")
SERVER_ALONE = expect.size("500m", "1Gi")
WHOLE = expect.size("6500m", "8320Mi")  # The server, and three executors of 2 cores and 2432Mi.


def template(scheduler=None, queue=None):
    return {
        "template": {
            "metadata": {"annotations": {QUEUE_NAME: queue}},
            "spec": {"schedulerName": scheduler},
        }
    }


ON_VOLCANO = template("volcano", "myqueue")


class Connect:
    """A stored SparkConnect, and the server pod that the operator makes for it."""

    def __init__(self, ns, name="lake", annotations=None, **changes):
        spec = {
            "sparkVersion": "4.1.2",
            "image": build.IMAGE,
            # The operator gives the server's cores and memory to its JVM, and not to its pod.
            "server": {"cores": 4, "memory": "8g", "template": {"spec": {"containers": [SERVER]}}},
            "executor": {"instances": 3, "cores": 2, "memory": "2g"},
        }
        spec = build.merge(spec, changes)
        self.ns, self.name, self.group = ns, name, f"spark-{name}-connect"
        self.object = ns.create(build.resource(CONNECT, name, None, annotations, spec=spec))
        self.labels = {
            CONNECT_NAME: name,
            "sparkoperator.k8s.io/launched-by-spark-operator": "true",
        }
        self.start_server()

    def start_server(self):
        given = self.object["spec"]["server"]["template"]
        labels = self.labels | {"spark-role": "connect-server", "spark-version": "4.1.2"}
        annotations = given.get("metadata", {}).get("annotations")
        owners = [build.owner(self.object)]
        server = build.pod(f"{self.name}-server", labels, annotations, owners, **given["spec"])
        self.server = self.ns.create(server)
        self.run = Run(None, None, self.labels)

    def add_executor(self):
        given = self.object["spec"]["executor"].get("template", {})
        details = {
            "annotations": given.get("metadata", {}).get("annotations"),
            **given.get("spec", {}),
        }
        return self.ns.create(self.run.executor(self.server, cpu="2", memory="2432Mi", **details))

    def run_server(self):
        self.ns.api.bind(self.server, "big")
        self.ns.api.set_status(self.server, phase="Running")

    def has_group(self, queue="myqueue", reserves=WHOLE):
        return expect.group_is(self.ns.get(GROUP, self.group), queue, reserves, self.object)


def test_a_server_and_its_executors_share_one_group_until_they_are_gone(webhook, ns):
    connect = Connect(ns, server=ON_VOLCANO)
    expect.member(connect.server, connect.group)
    assert connect.server["metadata"]["annotations"]["volcano.sh/preemptable"] == "false"
    eventually(connect.has_group)
    connect.run_server()
    executor = connect.add_executor()
    expect.member(executor, connect.group)
    assert "volcano.sh/preemptable" not in executor["metadata"]["annotations"]
    webhook.settle()
    expect.one_group(ns, connect.group, "myqueue", WHOLE, connect.object)

    for pod in (executor, connect.server):
        ns.api.delete(pod)
    connect.start_server()
    expect.member(connect.server, connect.group)
    eventually(lambda: expect.one_group(ns, connect.group, "myqueue", WHOLE, connect.object))

    for obj in (connect.object, connect.server):
        ns.api.delete(obj)
    eventually(lambda: not ns.groups())


def test_the_scheduler_and_the_queue_may_be_named_in_any_place(webhook, ns):
    asked = {QUEUE_NAME: "myqueue"}
    by_conf = {f"spark.kubernetes.executor.annotation.{QUEUE_NAME}": "myqueue"}
    for name, details in {
        "executors": {"executor": ON_VOLCANO},
        "mixed": {"server": template("volcano"), "executor": template(queue="myqueue")},
        "conf": {"sparkConf": by_conf | {"spark.kubernetes.scheduler.name": "volcano"}},
        "itself": {
            "sparkConf": {"spark.kubernetes.executor.scheduler.name": "volcano"},
            "annotations": asked,
        },
    }.items():
        connect = Connect(ns, name, **details)
        expect.member(connect.server, connect.group)
        eventually(connect.has_group)
        expect.member(connect.add_executor(), connect.group)


def test_dynamic_allocation_reserves_the_initial_executors(webhook, ns):
    dynamic = {"enabled": True, "initialExecutors": 3, "minExecutors": 1, "maxExecutors": 9}
    connect = Connect(
        ns, server=ON_VOLCANO, executor={"instances": None}, dynamicAllocation=dynamic
    )
    eventually(connect.has_group)


def test_an_idle_server_gives_up_its_executors_room_only_to_a_job_that_waits(serve, ns, clock):
    queue = ns.queue("team", capability={"cpu": "7"})
    webhook = serve(env=clock.env)
    connect = Connect(ns, server=template("volcano", queue))
    eventually(lambda: connect.has_group(queue))
    connect.run_server()
    ns.api.set_status(ns.get(GROUP, connect.group), phase="Running", running=1)
    webhook.settle()
    clock.run_ahead(60)
    webhook.settle()
    connect.has_group(queue)

    jobs.launch(ns, build.application(queue=queue, executor={"instances": 5}))
    eventually(lambda: connect.has_group(queue, SERVER_ALONE))
    eventually(lambda: expect.group_is(ns.get(GROUP, jobs.APP_GROUP), queue, expect.pods(6)))
    eventually(lambda: expect.event(ns, connect.object, "unused"))

    expect.member(connect.add_executor(), connect.group)
    webhook.settle()
    connect.has_group(queue, SERVER_ALONE)


def test_a_server_on_yunikorn_or_on_no_batch_scheduler_is_left_alone(webhook, ns):
    for scheduler in ("yunikorn", "default-scheduler"):
        connect = Connect(ns, scheduler, server=template(scheduler), executor=template(scheduler))
        assert connect.server["spec"]["schedulerName"] == scheduler
        assert "annotations" not in connect.server["metadata"]
        assert GROUP_NAME not in connect.add_executor()["metadata"].get("annotations", {})
    webhook.settle()
    assert ns.groups() == {}
