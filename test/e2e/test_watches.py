"""The cache follows the cluster through a restore of etcd, and objects that cannot be read."""

import pytest
from harness import build, expect, jobs
from harness.chart import Chart
from harness.control_plane import ControlPlane
from harness.namespace import Namespace, furnish
from harness.process import eventually
from harness.proxy import FaultProxy
from harness.webhook import Webhook

PATIENCE = 120  # A watch lasts up to 41 s.
LOST_REVISIONS = 200
TOO_MANY = 17000  # Values in one object: see PICK_MAX_VALUES.
DRIVERS = "^GET /api/v1/pods\\?.*driver"


def cached(webhook, kind):
    return webhook.metric("cache_objects", kind=kind)


def lists(proxy):
    return [request for request, _ in proxy.requests if "limit=500" in request]


def await_watches(proxy):
    """Waits until each first list has led to a watch, and returns how many that is."""
    # Readiness waits for every list but this one.
    eventually(lambda: any("resourcequotas" in request for request in lists(proxy)), PATIENCE)
    eventually(lambda: len(proxy.watches) == len(set(lists(proxy))), PATIENCE)
    return len(proxy.watches)


def raise_revision(ns, count):
    for number in range(count):
        ns.api.patch(ns.object, {"metadata": {"labels": {"count": str(number)}}})


@pytest.fixture
def backed_up(tmp_path):
    """A replica on a cluster of its own, which has cached a driver that the backup lacks."""
    with ControlPlane(tmp_path) as cluster, FaultProxy(cluster) as proxy:
        chart, ns = Chart(furnish(cluster)), Namespace(cluster)
        cluster.back_up_etcd()
        raise_revision(ns, LOST_REVISIONS)
        with Webhook(chart, proxy=proxy) as webhook:
            ns.create(build.Run().driver())
            eventually(lambda: cached(webhook, "drivers") == 1, PATIENCE)
            yield webhook, ns, proxy


@pytest.mark.slow
def test_watches_from_the_future_of_a_restored_etcd_are_listed_again(backed_up):
    webhook, ns, proxy = backed_up
    # The replica sees nothing of the outage: only its next watches are slow to begin.
    count = await_watches(proxy)
    outage = proxy.inject("watch=", hold=True)
    proxy.end_watches()
    eventually(lambda: outage.hits >= count, PATIENCE)
    ns.cluster.restore_etcd()
    outage.release()

    webhook.register()
    run = jobs.start(ns, jobs.plain_run(annotations=jobs.hints(2)))
    eventually(lambda: expect.one_group(ns, run.native_group, reserves=expect.pods(3)), PATIENCE)
    eventually(lambda: cached(webhook, "drivers") == 1, PATIENCE)


@pytest.mark.slow
def test_a_restored_etcd_is_listed_again_even_if_it_has_caught_up(backed_up):
    webhook, ns, proxy = backed_up
    watch = proxy.inject(DRIVERS, drop=True)
    outage = proxy.inject("", drop=True)
    ns.cluster.restore_etcd()
    eventually(lambda: watch.hits, PATIENCE)
    raise_revision(ns, 2 * LOST_REVISIONS)
    outage.release()
    watch.release()
    eventually(lambda: cached(webhook, "drivers") == 0, PATIENCE)


def test_watches_that_end_on_a_healthy_cluster_go_on_without_a_list(serve, proxy):
    serve(proxy=proxy)
    await_watches(proxy)
    before = lists(proxy)
    for _ in range(2):
        ended = set(proxy.watches)
        proxy.end_watches()
        eventually(lambda ended=ended: len(set(proxy.watches) - ended) == len(before), PATIENCE)
    assert lists(proxy) == before


@pytest.mark.parametrize("seen_by", ["watch", "list"])
@pytest.mark.parametrize(
    ("role", "kind"), [("driver", "drivers"), ("executor", "executor_samples")]
)
def test_a_pod_that_outgrows_the_limits_leaves_the_cache(serve, ns, proxy, role, kind, seen_by):
    webhook = serve(proxy=proxy, register=False)
    pod = ns.create(getattr(build.Run(), role)())
    eventually(lambda: cached(webhook, kind) == 1, PATIENCE)
    await_watches(proxy)
    before = lists(proxy)
    if seen_by == "list":
        proxy.mute_watches(f"/pods.*{role}")
    tolerations = [{"key": f"k{number}", "operator": "Exists"} for number in range(TOO_MANY // 3)]
    ns.api.patch(pod, {"spec": {"tolerations": pod["spec"]["tolerations"] + tolerations}})
    if seen_by == "list":
        proxy.end_watches(f"/pods.*{role}", expired=True)
    eventually(lambda: cached(webhook, kind) == 0, PATIENCE)
    assert (lists(proxy) == before) == (seen_by == "watch")


def test_an_event_of_which_nothing_can_be_read_leads_to_a_list(serve, ns, proxy):
    webhook = serve(proxy=proxy, register=False)
    pod = ns.create(build.Run().driver())
    eventually(lambda: cached(webhook, "drivers") == 1, PATIENCE)
    labels = {f"l{number}": "" for number in range(TOO_MANY)}
    ns.api.patch(pod, {"metadata": {"labels": labels}})
    eventually(lambda: any("cannot be read" in r["msg"] for r in webhook.logs("warn")), PATIENCE)
    proxy.end_watches("/pods")
    eventually(lambda: cached(webhook, "drivers") == 0, PATIENCE)


def test_a_list_that_keeps_failing_is_an_error(serve, proxy):
    proxy.inject(DRIVERS, status=403)
    webhook = serve("--log-level=error", proxy=proxy, register=False, wait=False)
    record = eventually(webhook.logs, PATIENCE)[0]
    assert (record["msg"], record["kind"]) == ("list failed", "pods")
