"""The sums of `queues` and of the metrics are those that the scheduler itself keeps."""

import pytest
from harness import build
from harness.api import GROUP, POD, QUEUE
from stage import kueue, launchers, siblings, workloads
from stage.job import Job
from stage.kueue import KUEUE
from stage.schedulers import VOLCANO
from stage.simulator import Pods
from stage.site import settles, size, until
from stage.user import User

ELASTIC = {"spark-gang/reservation": "elastic"}
WAITS = Pods(pending=1)


def amounts(*resource_maps):
    """Their sum, without zeros, and without what Volcano adds for counting against quotas."""
    return {
        name: amount
        for name, amount in build.total(*resource_maps).items()
        if amount and not name.startswith(("pods", "count/", "requests.", "limits."))
    }


def volcano_sums(site, name):
    """Volcano publishes no sum of reservations, so that is taken from the groups it has let in."""
    queues = site.api.list(QUEUE)
    family = {name, *(q["metadata"]["name"] for q in queues if q["spec"].get("parent") == name)}
    reservations = [
        group["spec"].get("minResources")
        for group in site.api.list(GROUP)
        if group["spec"]["queue"] in family and group["status"]["phase"] in ("Inqueue", "Running")
    ]
    allocated = site.api.get(QUEUE, name)["status"].get("allocated")
    return {"used": amounts(allocated), "reserved": amounts(*reservations)}


def kueue_sums(site, name):
    status = site.api.get(kueue.CLUSTER_QUEUE, name)["status"]

    def total(flavors):
        return amounts(*({r["name"]: r["total"] for r in each["resources"]} for each in flavors))

    return {"used": total(status["flavorsUsage"]), "reserved": total(status["flavorsReservation"])}


def shown(queue):
    return {column: amounts(queue[column]) for column in ("used", "reserved")}


def assert_agree(site, webhook, sums_of, name, cpu, waiting):
    """`cpu` is what is used and reserved, so that agreeing on a passing state is not enough."""

    def agree():
        sums, queue = sums_of(site, name), User(site).queues("-A")[name]
        assert (sums["used"].get("cpu", 0), sums["reserved"].get("cpu", 0)) == cpu
        assert shown(queue) == sums
        for column, resources in sums.items():
            for resource in ("cpu", "memory"):
                measured = webhook.metric(f"queue_{column}", queue=name, resource=resource)
                assert measured == resources.get(resource, 0), (column, resource)
        assert len(queue["waiting"]) == waiting
        assert webhook.metric("queue_jobs_waiting", queue=name) == waiting
        return True

    until(agree)


def flat_under_proportion(site):
    site.nodes(6, 16)
    VOLCANO.start(site)
    for name in "ab":
        site.queue(name, capability=size(20, 20))


@pytest.mark.parametrize(
    "set_up", [flat_under_proportion, siblings.set_up_queues], ids=["proportion", "capacity"]
)
def test_on_volcano(site, set_up):
    """Every Spark pod is 2 cpu. Queue a has two namespaces, and b an elastic job and a service."""
    set_up(site)
    site.api.patch(site.api.get(QUEUE, "b"), {"metadata": {"annotations": ELASTIC}})
    webhook, other = site.start_spark_gang(), site.neighbour()
    owner = workloads.controller("ReplicaSet", "metastore")
    workloads.scheduled(other, VOLCANO, "metastore", 1, queue="b", owner=owner)
    launchers.kubeflow(site, siblings.job("a1", 2))
    launchers.spark_submit(other, siblings.job("a2", 1))
    launchers.spark_submit(site, siblings.job("b1", 4))
    until(lambda: site.pods("a1", "b1") + other.pods("a2") == [Pods(1, 2), Pods(1, 4), Pods(1, 1)])
    launchers.kubeflow(site, siblings.job("a3", 5))
    site.simulator.scale("a1", 1)
    settles(lambda: site.pods("a1", "a3"), [Pods(1, 1), WAITS])
    User(site).read("queues", "-A")
    User(site).read("queues")
    User(site).read("jobs", "-A")

    assert_agree(site, webhook, volcano_sums, "a", cpu=(8, 10), waiting=1)
    assert_agree(site, webhook, volcano_sums, "b", cpu=(11, 5), waiting=0)
    if set_up is siblings.set_up_queues:
        assert shown(User(site).queues("-A")["parent"]) == volcano_sums(site, "parent")
    # -n narrows the jobs that are listed, but a queue is no emptier for it.
    assert shown(User(site).queues()["a"])["used"] == volcano_sums(site, "a")["used"]

    site.simulator.finish("a1")
    until(lambda: site.pods("a3") == [Pods(1, 5)])
    assert_agree(site, webhook, volcano_sums, "a", cpu=(16, 16), waiting=0)


def test_a_tenant_who_may_read_queues_sees_what_other_namespaces_use(site):
    flat_under_proportion(site)
    site.start_spark_gang()
    other = site.neighbour()
    launchers.kubeflow(site, siblings.job("a1", 1))
    launchers.kubeflow(other, siblings.job("a2", 2))
    until(lambda: volcano_sums(site, "a")["used"].get("cpu") == 10)
    tenant = User.tenant(site, "pods", "podgroups", "sparkapplications", everywhere=["queues"])
    until(lambda: tenant.run("queues").returncode == 0)
    assert "a2" not in tenant.read("queues").split()
    assert shown(tenant.queues()["a"])["used"] == volcano_sums(site, "a")["used"]


def test_on_kueue(kueue_site):
    """Every pod is 1 cpu. One job has dynamic allocation, and Kueue itself counts a plain pod."""
    site, job = kueue_site, Job(2, cores=1, scheduler=KUEUE)
    name = KUEUE.create_queue(site, job.queue, {"cpu": "9"})["spec"]["clusterQueue"]
    webhook = site.start_spark_gang("--kueue", values={"kueue": {"enabled": True}})
    containers = [build.container("main", "1", "1Gi")]
    site.ns.create(build.pod("plain", KUEUE.labels_for(job.queue), containers=containers))
    launchers.kubeflow(site, job._replace(name="fixed"))
    launchers.spark_submit(site, job._replace(name="dynamic", executors=3, dynamic=True))
    until(lambda: site.pods("fixed", "dynamic") == [Pods(1, 2), Pods(1, 3)])
    until(lambda: site.ns.get(POD, "plain")["status"]["phase"] == "Running")
    launchers.kubeflow(site, job._replace(name="last"))
    settles(lambda: site.pods("last"), [WAITS])
    for arguments in (["queues", "-A"], ["jobs"], ["jobs", "last"]):
        User(site).read(*arguments)

    assert_agree(site, webhook, kueue_sums, name, cpu=(8, 8), waiting=1)
    last = User(site).jobs()["last"]
    assert (last["state"], last["cause"], last["place"]) == ("Waiting", "queue-full", 1)
    tenant = User.tenant(site, "pods", "sparkapplications", "workloads", "localqueues")
    until(lambda: tenant.run("queues").returncode == 0)
    tenant.read("queues")
    assert [shown(queue) for queue in tenant.queues().values()] == [kueue_sums(site, name)]

    site.simulator.finish("dynamic")
    until(lambda: site.pods("last") == [Pods(1, 2)])
    assert_agree(site, webhook, kueue_sums, name, cpu=(7, 7), waiting=0)
