"""Where nodes are added on demand: how that is recognised, and the line that we then keep."""

import contextlib

import pytest
from harness import build, expect, jobs
from harness.api import CONFIG_MAP, GROUP, Api, ApiError, Kind, answers
from harness.build import application
from harness.process import eventually
from test_chart import of_kind, render

STATUS = "cluster-autoscaler-status"
GIVES_WAY = "spark-gang/gives-way"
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


def gives_way(group):
    return group["metadata"].get("annotations", {}).get(GIVES_WAY)


def test_cluster_autoscalers_status_counts_only_where_a_tenant_cannot_make_it(serve, cluster, ns):
    with config_map(cluster, ns.name), config_map(cluster, "kube-system", f"{STATUS}-old"):
        webhook = serve(register=False)
        for namespace in ("kube-system", "openshift-machine-api", "cluster-autoscaler"):
            with config_map(cluster, namespace):
                eventually(lambda: grows(webhook))
            eventually(lambda: not grows(webhook))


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


def test_two_replicas_keep_the_line_for_jobs_that_reserve_nothing(serve, ns):
    """Each job is larger than the nodes, and its queue has room for one."""
    queue = ns.queue("team", capability={"cpu": "2000"})
    serve("--autoscaling=true", register=False)
    serve("--autoscaling=true")
    runs, large = {}, {"instances": 1200}

    def launch(name, **driver):
        runs[name] = jobs.launch(ns, application(name, queue, executor=large), **driver)

    def only_one_may_start(name):
        groups = ns.groups()
        assert not any(expect.reserved(group) for group in groups.values()), groups
        line = {key: (gives_way(g), g["spec"]["minMember"]) for key, g in groups.items()}
        parked = {f"spark-{other}-pg": ("in-line", 1000000) for other in runs}
        assert line == parked | {f"spark-{name}-pg": ("to-nodes", 1)}
        return True

    priority = Kind("scheduling.k8s.io/v1", "PriorityClass")
    urgent = ns.api.create(build.resource(priority, f"urgent-{ns.name}", value=100))
    try:
        launch("a")
        eventually(lambda: only_one_may_start("a"))
        launch("b")
        launch("c")
        launch("d", priorityClassName=urgent["metadata"]["name"])
    finally:
        ns.api.delete(urgent)
    eventually(lambda: expect.event(ns, runs["a"].app, "present nodes cannot give"))
    only_one_may_start("a")

    for ended, successor in ("ad", "db", "bc"):
        jobs.finish(ns, runs.pop(ended))
        eventually(lambda successor=successor: only_one_may_start(successor))
