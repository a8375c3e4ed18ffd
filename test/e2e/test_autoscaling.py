"""Where nodes are added on demand: how that is recognised, and the line that we then keep."""

import contextlib

import pytest
from harness import build, expect, jobs
from harness.api import CONFIG_MAP, GROUP, Api, ApiError, Kind, answers
from harness.build import application
from harness.process import eventually
from test_chart import of_kind, render
from test_doctor_support import Doctor, start_job

STATUS = "cluster-autoscaler-status"
NODE_POOL = Kind("karpenter.sh/v1", "NodePool")
NODE_POOL_CRD = build.resource(
    Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
    "nodepools.karpenter.sh",
    spec={
        "group": "karpenter.sh",
        "scope": "Cluster",
        "names": {"kind": NODE_POOL.kind, "plural": NODE_POOL.plural},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object"}},
            }
        ],
    },
)


@contextlib.contextmanager
def config_map(cluster, namespace, name=STATUS):
    cluster.ensure_namespace(namespace)
    obj = build.merge(build.resource(CONFIG_MAP, name), {"metadata": {"namespace": namespace}})
    cluster.api.create(obj)
    try:
        yield
    finally:
        cluster.api.delete(obj)


@pytest.fixture
def karpenter(api):
    def is_served():
        return answers(api.http, api.url + "/apis/karpenter.sh")

    crd = api.create(NODE_POOL_CRD)
    eventually(is_served)
    yield
    api.delete(crd)
    eventually(lambda: not is_served())


def grows(webhook):
    return webhook.metric("autoscaling") == 1


def test_cluster_autoscalers_status_counts_only_where_a_tenant_cannot_make_it(serve, cluster, ns):
    with config_map(cluster, ns.name), config_map(cluster, "kube-system", f"{STATUS}-old"):
        webhook = serve(register=False)
        for namespace in ("kube-system", "openshift-machine-api", "cluster-autoscaler"):
            with config_map(cluster, namespace):
                eventually(lambda: grows(webhook))
            eventually(lambda: not grows(webhook))


def test_each_change_of_mode_is_logged(serve, cluster):
    webhook = serve(register=False)

    def said():
        return [record["msg"] for record in webhook.logs() if "on demand" in record["msg"]]

    with config_map(cluster, "kube-system"):
        eventually(lambda: said() == ["nodes are taken to be added on demand"])
    eventually(lambda: said()[1:] == ["nodes are no longer taken to be added on demand"])


def test_doctor_names_the_deadlock_if_no_node_comes(cluster, ns, clock):
    half = {"cores": 500}
    for name in "ab":
        app = application(name, driver=half)
        size = {"cpu": "501", "memory": "2816Mi"}
        run = start_job(ns, app, executors=0, pods={"cpu": "500"}, minResources=size)
        ns.api.set_status(run.pod, phase="Running")
        ns.create(run.executor(run.pod))

    def found():
        findings = Doctor(ns, env=clock.env).findings()
        return [(each["severity"], each["message"].partition(":")[0]) for each in findings]

    with config_map(cluster, "kube-system"):
        clock.run_ahead(60)
        assert found() == [("warning", "deadlock unless nodes are added")] * 2
        clock.run_ahead(600)
        assert found() == [("error", "deadlock")] * 2


def test_drivers_take_no_more_than_half_of_the_present_nodes(serve, ns):
    webhook = serve("--autoscaling=true")
    for name in "abcd":
        app = application(name, driver={"cores": 200}, executor={"instances": 800})
        jobs.launch(ns, app, cpu="200")
    eventually(lambda: webhook.metric("queue_jobs_waiting") == 4)
    eventually(lambda: expect.group_is(ns.get(GROUP, "spark-b-pg"), reserves={}))
    expect.group_is(ns.get(GROUP, "spark-a-pg"))
    for name in "cd":
        expect.held(ns.get(GROUP, f"spark-{name}-pg"))


def test_karpenters_api_is_recognised(karpenter, serve):
    webhook = serve(register=False)
    eventually(lambda: grows(webhook))


def test_when_it_is_turned_off_nothing_is_looked_for(serve, cluster, ns):
    mark = cluster.audit_mark()
    with config_map(cluster, "kube-system"):
        webhook = serve("--autoscaling=false")
        jobs.launch(ns, application(queue=ns.queue("team", capability={"cpu": "5"})))
        assert expect.reserved(ns.get(GROUP, jobs.APP_GROUP)) == expect.pods(2)
    asked = [call["requestURI"] for call in webhook.calls(mark)]
    assert asked
    assert not [uri for uri in asked if "configmaps" in uri or "karpenter" in uri]


def test_the_chart_grants_the_status_by_name_and_no_other_config_map(chart, cluster):
    api = Api(cluster.url, cluster.cert, chart.token())
    assert api.list(CONFIG_MAP, fieldSelector=f"metadata.name={STATUS}") == []
    for query in ({}, {"fieldSelector": "metadata.name=other"}):
        with pytest.raises(ApiError, match="forbidden"):
            api.list(CONFIG_MAP, "kube-system", **query)


@pytest.mark.parametrize("setting", [True, False])
def test_the_chart_grants_no_config_map_unless_autoscaling_is_auto(setting):
    objects = render({"autoscaling": setting})
    roles = of_kind("ClusterRole", objects) + of_kind("Role", objects)
    assert not [r for role in roles for r in role["rules"] if "configmaps" in r["resources"]]
    (container,) = of_kind("Deployment", objects)[0]["spec"]["template"]["spec"]["containers"]
    assert f"--autoscaling={str(setting).lower()}" in container["args"]


def test_two_replicas_keep_the_line_for_jobs_that_start_ahead_of_the_nodes(serve, ns):
    """Each job is larger than the nodes, and its queue has room for one."""
    queue = ns.queue("team", capability={"cpu": "2000"})
    serve("--autoscaling=true", "--reservation=full", register=False)
    webhook = serve("--autoscaling=true", "--reservation=full")
    runs, large = {}, {"instances": 1200}

    def launch(name, **driver):
        runs[name] = jobs.launch(ns, application(name, queue, executor=large), **driver)

    def only_one_may_start(name):
        assert sorted(ns.groups()) == [f"spark-{other}-pg" for other in sorted(runs)]
        expect.group_is(ns.get(GROUP, f"spark-{name}-pg"), queue, expect.pods(1000))
        for other in runs.keys() - {name}:
            expect.held(ns.get(GROUP, f"spark-{other}-pg"))
        return True

    priority = Kind("scheduling.k8s.io/v1", "PriorityClass")
    urgent = ns.api.create(build.resource(priority, f"urgent-{ns.name}", value=100))
    try:
        launch("a")
        eventually(lambda: only_one_may_start("a"))
        ns.api.set_status(ns.get(GROUP, "spark-a-pg"), phase="Inqueue")
        launch("b")
        launch("c")
        launch("d", priorityClassName=urgent["metadata"]["name"])
    finally:
        ns.api.delete(urgent)
    eventually(lambda: expect.event(ns, runs["a"].app, "before there are nodes", "999 of 1200"))
    eventually(lambda: webhook.metric("queue_jobs_waiting", queue=queue) == 4)
    only_one_may_start("a")

    for ended, successor in ("ad", "db", "bc"):
        jobs.finish(ns, runs.pop(ended))
        eventually(lambda successor=successor: only_one_may_start(successor))
