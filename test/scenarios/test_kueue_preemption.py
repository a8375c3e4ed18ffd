"""A preemption costs a job as many executors as are needed, and not its driver."""

import pytest
from stage import kueue, launchers
from stage.job import QUEUE, marks
from stage.kueue import JOB, KUEUE
from stage.simulator import Pods
from stage.site import becomes, settles, until


@pytest.fixture
def site(kueue_site):
    return kueue_site


def in_a_queue(site):
    """Makes room for 8 cpu. Returns the queue and the labels of a job that may take some of it."""
    KUEUE.create_queue(
        site, QUEUE, {"cpu": "8"}, preemption={"withinClusterQueue": "LowerPriority"}
    )
    return {"queue": QUEUE, "labels": kueue.priority(site, 1000)}


def across_a_cohort(site):
    kueue.cohort(site, kueue.create(site, kueue.FLAVOR, "any"), {QUEUE: 2, "lender": 6})
    return {"queue": "lender"}


def fill(site, initial, launcher=launchers.spark_submit):
    """A job of 8 cpu. Its executors beyond the initial ones are in batches."""
    drivers = int(launcher != launchers.client)
    launcher(site, JOB._replace(executors=initial))
    becomes(lambda: site.pods("job"), [Pods(drivers, initial)])
    site.simulator.scale("job", 8 - drivers)
    becomes(lambda: site.pods("job"), [Pods(drivers, 8 - drivers)])


@pytest.mark.parametrize(("needed", "seconds_to_end"), [(2, 0.5), (5, 0.5), (3, 6)])
@pytest.mark.parametrize("initial", [7, 4, 1], ids=["own", "both", "batch"])
@pytest.mark.parametrize("rivalry", [in_a_queue, across_a_cohort])
def test_it_costs_the_executors_that_are_needed(site, rivalry, initial, needed, seconds_to_end):
    rival = JOB._replace(name="rival", executors=needed - 1, **rivalry(site))
    kueue.start_spark_gang(site)
    fill(site, initial)
    site.simulator.termination_seconds = seconds_to_end
    launchers.spark_submit(site, rival)
    expected = [Pods(1, 7 - needed, pending=needed), Pods(1, needed - 1)]
    becomes(lambda: site.pods("job", "rival"), expected)
    site.simulator.finish("rival")
    becomes(lambda: site.pods("job"), [Pods(1, 7)])
    lost = site.simulator.lost("job")
    # Workloads that are preempted together each give an equal share, rounded up.
    assert not lost.drivers and needed <= lost.executors <= needed + (0 if initial == 7 else 2)


@pytest.mark.parametrize("launcher", [launchers.kubeflow, launchers.client])
def test_one_cpu_for_another_kind_of_workload_costs_one_executor(site, launcher):
    across_a_cohort(site)
    kueue.start_spark_gang(site)
    fill(site, 7, launcher)
    for lost in (1, 2):
        other = kueue.claim(site, "lender", 1)
        until(lambda other=other: kueue.is_admitted(site, other))
        assert site.simulator.lost("job") == Pods(0, lost)


def test_only_the_job_that_kueue_chooses_gives_up_executors(site):
    rival = JOB._replace(name="rival", executors=1, **in_a_queue(site))
    kueue.start_spark_gang(site)
    for name in "ab":
        launchers.spark_submit(site, JOB._replace(name=name, executors=3))
    becomes(lambda: site.pods("a", "b"), [Pods(1, 3)] * 2)
    launchers.spark_submit(site, rival)
    becomes(lambda: site.pods("rival"), [Pods(1, 1)])
    assert sorted(map(site.simulator.lost, "ab")) == [Pods(), Pods(0, 2)]


@pytest.mark.configured(fairSharing=kueue.FAIR_SHARING)
@pytest.mark.parametrize("mode", ["auto", "full"])
def test_fair_sharing_comes_to_rest_and_both_jobs_finish(site, mode):
    """Each queue has 4 cpu, and each job is 7."""
    kueue.cohort(site, kueue.create(site, kueue.FLAVOR, "any"), {"a": 4, "b": 4})
    kueue.start_spark_gang(site, "--max-wait=3s")
    job = JOB._replace(executors=6, settings=marks("annotation", {"spark-gang/reservation": mode}))
    launchers.spark_submit(site, job._replace(name="a", queue="a"))
    becomes(lambda: site.pods("a"), [Pods(1, 6)])
    launchers.spark_submit(site, job._replace(name="b", queue="b"))
    shared, in_turn = [Pods(1, 3, pending=3)] * 2, [Pods(1, 6), Pods(pending=1)]
    for _ in range(2):
        settles(lambda: site.pods("a", "b"), shared if mode == "auto" else in_turn)
    lost = [site.simulator.lost(name) for name in "ab"]
    assert lost == [Pods(0, 3 if mode == "auto" else 0), Pods()]
    site.simulator.finish("a")
    becomes(lambda: site.pods("b"), [Pods(1, 6)])
    site.simulator.finish("b")
    becomes(lambda: (site.simulator.finished, kueue.cpu_in_use(site)), (["a", "b"], 0))


@pytest.mark.configured(fairSharing=kueue.FAIR_SHARING)
def test_fair_sharing_splits_what_a_third_queue_lends(site):
    kueue.cohort(site, kueue.create(site, kueue.FLAVOR, "any"), {"a": 2, "b": 2, "idle": 8})
    kueue.start_spark_gang(site)
    for name, executors in (("a", 11), ("b", 5)):
        launchers.spark_submit(
            site, JOB._replace(name=name, queue=name, executors=11, dynamic=True)
        )
        becomes(lambda name=name: site.pods(name)[0].executors, executors)
    for _ in range(3):  # A preemption takes about as long as one of these.
        settles(lambda: site.pods("a", "b"), [Pods(1, 5, pending=6)] * 2)
    lost = [site.simulator.lost(name) for name in "ab"]
    settles(lambda: [site.simulator.lost(name) for name in "ab"], lost)
    print(f"lost: {lost}")
    assert not any(each.drivers for each in lost)
    assert sum(each.executors for each in lost) <= 8
