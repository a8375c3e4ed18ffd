"""With default settings, a queue that borrows gives way to one that is owed its share."""

import pytest
from stage import siblings
from stage.launchers import kubeflow, spark_submit
from stage.siblings import A_DESERVES_PODS, NODES, ONE_SHORT, WHOLE
from stage.simulator import Pods
from stage.site import settles, until
from stage.timeline import Timeline
from test_waiting import each

on_both_kinds_of_node = pytest.mark.parametrize("nodes", NODES)


def whole(*jobs):
    return [Pods(1, job.executors) for job in jobs]


def names(*jobs):
    return [job.name for job in jobs]


def run(site, launcher, *jobs):
    for job in jobs:
        launcher(site, job)
        until(lambda job=job: site.pods(job.name) == whole(job))


def finish(site, *jobs):
    for job in jobs:
        site.simulator.finish(job.name)
    until(lambda: set(site.simulator.finished) >= set(names(*jobs)))


def placed(site, jobs, queue):
    """How many pods these jobs have on nodes in one queue."""
    found = site.pods(*(job.name for job in jobs if job.queue == queue))
    return sum(pods.drivers + pods.executors for pods in found)


def claim_and_release(site, launcher, borrowers, owner, kept, shares):
    """The borrowers run, and then the owner of the share does. All end.

    `kept` and `shares` count each borrowing queue's pods: those that it has beside the owner, and
    those that it deserves.
    """
    losses = []

    def note(eviction):
        queue = eviction.job[0]
        losses.append((eviction.role, queue, placed(site, borrowers, queue)))

    run(site, launcher, *borrowers)
    site.simulator.on_eviction = [note]
    launcher(site, owner)
    settles(
        lambda: (site.pods(owner.name), {queue: placed(site, borrowers, queue) for queue in kept}),
        (whole(owner), kept),
    )
    finish(site, owner)
    until(lambda: site.pods(*names(*borrowers)) == whole(*borrowers))
    finish(site, *borrowers)
    until(lambda: not site.ns.groups())

    assert losses
    for role, queue, pods_left in losses:
        assert role == "executor", losses
        assert queue in shares, losses
        assert pods_left >= shares[queue], losses


def reclaim_from_a(site, launcher, borrowers, owner):
    kept = {"a": ONE_SHORT.drivers + ONE_SHORT.executors}
    claim_and_release(site, launcher, borrowers, owner, kept, {"a": A_DESERVES_PODS})


def reclaim_once(site, launcher, timeline, number=0):
    a, b = siblings.job(f"a{number}"), siblings.job(f"b{number}")
    reclaim_from_a(site, launcher, [a], b)
    assert site.simulator.most_executors[b.name] == WHOLE.executors
    assert timeline.reserved_cpu(f"spark-{a.name}-pg") == [16, 14]
    assert timeline.reserved_cpu(f"spark-{b.name}-pg") == [16]
    # gangreclaim takes all that A holds above its share, and A then wins one executor back.
    evicted = [eviction for eviction in site.simulator.evictions if eviction.job == a.name]
    assert len(evicted) == (2 if site.volcano.has_gangreclaim else 1)


@on_both_kinds_of_node
def test_b_takes_its_share_and_a_gets_it_back(site, nodes, pytestconfig):
    runs = pytestconfig.getoption("runs")
    siblings.set_up_queues(site, nodes)
    site.start_spark_gang()
    with Timeline(site.ns) as timeline:
        for number in range(runs):
            reclaim_once(site, kubeflow, timeline, number)
    assert len(site.messages("ReservationLent")) == runs


def test_under_the_real_operator(site):
    siblings.set_up(site)
    site.start_spark_gang()
    with Timeline(site.ns) as timeline:
        reclaim_once(site, lambda site, job: site.ns.create(job.application()), timeline)


@on_both_kinds_of_node
def test_with_two_replicas(site, nodes):
    siblings.set_up_queues(site, nodes)
    site.start_spark_gang()
    site.start_spark_gang()
    with Timeline(site.ns) as timeline:
        for number in range(2):
            reclaim_once(site, kubeflow, timeline, number)


@on_both_kinds_of_node
@each("launcher", kubeflow, spark_submit)
def test_with_an_autoscaler_that_adds_no_node(site, nodes, launcher):
    siblings.set_up_queues(site, nodes)
    site.start_spark_gang("--autoscaling=true")
    reclaim_from_a(site, launcher, [siblings.job("a")], siblings.job("b"))


@on_both_kinds_of_node
@each("launcher", kubeflow, spark_submit)
def test_with_several_borrowing_jobs(site, nodes, launcher):
    siblings.set_up_queues(site, nodes)
    site.start_spark_gang()
    # The newest is at its minimum, so it has nothing to lend.
    borrowers = [siblings.job("a0", 2), siblings.job("a1", 2), siblings.job("a2", 1)]
    reclaim_from_a(site, launcher, borrowers, siblings.job("b"))


@on_both_kinds_of_node
def test_with_three_queues(site, nodes):
    """B needs all that both others hold above their shares."""
    siblings.set_up_queues(site, nodes, queues={"a": (8, 20), "b": (14, 30), "c": (8, 20)})
    site.start_spark_gang()
    borrowers, shares = [siblings.job("a", 5), siblings.job("c", 5)], {"a": 4, "c": 4}
    claim_and_release(site, kubeflow, borrowers, siblings.job("b", 6), shares, shares)
