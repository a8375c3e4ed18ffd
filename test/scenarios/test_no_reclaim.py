"""The default mode does no harm where Volcano does not reclaim, and rests when the cluster does."""

import time

import pytest
from stage import siblings
from stage.launchers import kubeflow
from stage.siblings import NOT_STARTED, ONE_SHORT, WHOLE
from stage.site import settles, until
from stage.timeline import Timeline
from test_shares import finish, run

QUIET_SECONDS = 6


def with_no_reclaim_action(volcano):
    return volcano.documented_configuration() | {"actions": "enqueue, allocate, backfill"}


def stock(volcano):
    return volcano.stock_configuration()


def documented(volcano):
    return volcano.documented_configuration()


def assert_writes_nothing(site, webhook):
    mark = site.cluster.audit_mark()
    time.sleep(QUIET_SECONDS)
    assert not webhook.writes(mark)


with_and_without_autoscaling = pytest.mark.parametrize(
    "flags", [(), ("--autoscaling=true",)], ids=["fixed", "autoscaling"]
)


@with_and_without_autoscaling
@pytest.mark.parametrize(
    ("configure", "nodes", "a", "b"),
    [
        (with_no_reclaim_action, "roomy", WHOLE, ONE_SHORT),
        (stock, "full", WHOLE, ONE_SHORT),
        (documented, "roomy", ONE_SHORT, WHOLE),
    ],
    ids=["no-reclaim-action", "stock", "reclaiming"],
)
def test_a_steady_cluster_causes_no_writes(site, configure, nodes, a, b, flags):
    """One job borrows, one is owed its share, and another waits behind each."""
    siblings.set_up_queues(site, nodes, configure(site.volcano))
    webhook = site.start_spark_gang(*flags)
    timeline = site.enter_context(Timeline(site.ns))
    run(site, kubeflow, siblings.job("a"))
    kubeflow(site, siblings.job("b"))
    until(lambda: site.pods("a", "b") == [a, b])
    for name in ("a-next", "b-next"):
        kubeflow(site, siblings.job(name, resources=None))
    expected = [a, b, NOT_STARTED, NOT_STARTED]
    settles(lambda: site.pods("a", "b", "a-next", "b-next"), expected)
    assert_writes_nothing(site, webhook)
    assert site.pods("a", "b", "a-next", "b-next") == expected
    assert timeline.reserved_cpu("spark-a-pg") == [16, 14]
    assert bool(site.simulator.evictions) == (configure is documented)

    finish(site, siblings.job("a"))
    until(lambda: site.pods("b") == [WHOLE])


@with_and_without_autoscaling
@pytest.mark.parametrize(
    ("configure", "nodes"),
    [(with_no_reclaim_action, "roomy"), (stock, "full")],
    ids=["no-reclaim-action", "stock"],
)
def test_backlogs_in_both_queues_finish_and_nothing_is_evicted(site, configure, nodes, flags):
    siblings.set_up_queues(site, nodes, configure(site.volcano))
    site.start_spark_gang(*flags)
    timeline = site.enter_context(Timeline(site.ns))
    names = [f"{queue}{number}" for number in range(3) for queue in "ab"]
    for name in names:
        kubeflow(site, siblings.job(name, work=21))
    until(lambda: sorted(site.simulator.finished) == sorted(names))
    assert site.messages("ReservationLent")
    assert not site.simulator.evictions
    for name in names:
        assert timeline.reserved_cpu(f"spark-{name}-pg") in ([16], [16, 14])
