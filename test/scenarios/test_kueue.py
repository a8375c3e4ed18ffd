"""Whole jobs wait for Kueue's quota. In every test a Ledger checks that Kueue counts each pod."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import build
from harness.api import POD
from harness.process import eventually
from stage import kueue, launchers
from stage.job import QUEUE
from stage.kueue import JOB, KUEUE
from stage.simulator import Pods, bound
from stage.site import settles, until

LAUNCHERS = ["kubeflow", "apache", "spark_submit", "client", "spark_connect"]
SUBMISSION_SECONDS = 240


@pytest.fixture
def site(kueue_site):
    return kueue_site


def test_alone_kueue_counts_only_the_driver(site):
    KUEUE.create_queue(site, QUEUE, {"cpu": "3"})
    with pytest.raises(AssertionError, match="never gated"), kueue.Ledger(site.ns) as ledger:
        for name in "ab":
            launchers.spark_submit(site, JOB._replace(name=name))
        until(lambda: site.pods("a", "b") == [Pods(1, 2)] * 2)
    assert ledger.most_cpu() == 6


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_second_job_waits_whole_for_the_first(site, launcher):
    launch, drivers = getattr(launchers, launcher), int(launcher != "client")
    KUEUE.create_queue(site, QUEUE, {"cpu": str(drivers + 3)})
    _, ledger = kueue.start_spark_gang(site)
    launch(site, JOB._replace(name="a"))
    until(lambda: site.pods("a") == [Pods(drivers, 2)])
    launch(site, JOB._replace(name="b"))
    settles(lambda: site.pods("b"), [Pods(pending=drivers or 2)])
    site.simulator.finish("a")
    if launcher == "spark_connect":
        site.api.delete(site.simulator.history_of("a")[0])
    until(lambda: site.pods("b") == [Pods(drivers, 2)])
    assert ledger.most_jobs() == 1


TEN = [JOB._replace(name=f"job-{number}") for number in range(10)]


def assert_run_three_at_a_time(site, ledger):
    names = [job.name for job in TEN]
    eventually(lambda: len(kueue.workloads(site)) == len(TEN), SUBMISSION_SECONDS)
    while names:
        running = min(len(names), 3)
        expected = [Pods(pending=1)] * (len(names) - running) + [Pods(1, 2)] * running
        until(lambda expected=expected: sorted(site.pods(*names)) == expected)
        name = next(name for name in names if site.pods(name) == [Pods(1, 2)])
        site.simulator.finish(name)
        names.remove(name)
    until(lambda: len(site.simulator.finished) == len(TEN) and kueue.cpu_in_use(site) == 0)
    assert ledger.most_jobs() == 3
    seen = {w["metadata"]["name"] for _, workloads in ledger.states() for w in workloads}
    assert len(seen) == len(TEN), "an executor had to queue by itself"


def test_ten_jobs_of_the_real_operator_run_three_at_a_time(site):
    KUEUE.create_queue(site, QUEUE, {"cpu": "11"})
    _, ledger = kueue.start_spark_gang(site, "--max-wait=0")
    site.start_operator(flags=())
    for job in TEN:
        site.ns.create(job.application())
    assert_run_three_at_a_time(site, ledger)
    until(lambda: {site.state(job.name) for job in TEN} == {"COMPLETED"})


def test_ten_jobs_of_the_real_spark_submit_run_three_at_a_time(site):
    KUEUE.create_queue(site, QUEUE, {"cpu": "11"})
    _, ledger = kueue.start_spark_gang(site, "--max-wait=0")
    # With more JVMs at once on a small machine, their connections time out.
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda job: launchers.real_submit(site, job), TEN))
    assert_run_three_at_a_time(site, ledger)


def test_other_pods_and_jobs_are_untouched(site):
    KUEUE.create_queue(site, QUEUE, {"cpu": "3"})
    webhook, ledger = kueue.start_spark_gang(site)
    mark = site.cluster.audit_mark()
    ledger.exempt.add(JOB.name)
    launchers.spark_submit(site, JOB._replace(labels={kueue.QUEUE_LABEL: None}))
    other = site.ns.create(build.pod("other", KUEUE.labels_for(QUEUE)))
    until(lambda: site.api.reread(other)["status"]["phase"] == "Running")
    settles(lambda: (site.pods(JOB.name), kueue.cpu_in_use(site)), ([Pods(1, 2)], 1))
    assert "spark-gang/" not in json.dumps(site.api.list(POD, site.ns.name))
    assert webhook.writes(mark, site.ns.name) == []


def test_a_job_larger_than_its_cluster_queue_runs_with_what_fits(site):
    KUEUE.create_queue(site, QUEUE, {"cpu": "4"})
    kueue.start_spark_gang(site)
    launchers.kubeflow(site, JOB._replace(executors=8))
    settles(lambda: site.pods(JOB.name), [Pods(1, 3, pending=5)])
    (message,) = site.messages("ReservationReduced")
    assert "3 of 8 executors" in message and "ClusterQueue" in message


@pytest.mark.parametrize("launcher", ["kubeflow", "client"])
def test_after_max_wait_a_job_is_admitted_in_part_and_grows_later(site, launcher):
    drivers = int(launcher != "client")
    KUEUE.create_queue(site, QUEUE, {"cpu": "8"})
    _, ledger = kueue.start_spark_gang(site, "--max-wait=4s")
    launchers.kubeflow(site, JOB._replace(name="endless"))
    until(lambda: site.pods("endless") == [Pods(1, 2)])
    getattr(launchers, launcher)(site, JOB._replace(executors=8 - drivers))
    settles(lambda: site.pods(JOB.name), [Pods(drivers, 5 - drivers, pending=3)])
    waited = max(
        ledger.seconds_until(p, bound) for p in site.simulator.history_of("job") if bound(p)
    )
    print(f"{launcher}: the first pod was bound after {waited:.1f} s")
    assert waited > 3  # Its clock is kept in whole seconds.
    site.simulator.finish("endless")
    until(lambda: site.pods(JOB.name) == [Pods(drivers, 8 - drivers)])


def test_unused_places_go_to_a_job_that_waits(site):
    KUEUE.create_queue(site, QUEUE, {"cpu": "7"})
    kueue.start_spark_gang(site, "--max-wait=3s")
    launchers.kubeflow(site, JOB._replace(name="shrunk", executors=6))
    until(lambda: site.pods("shrunk") == [Pods(1, 6)])
    site.simulator.scale("shrunk", 2)
    launchers.kubeflow(site, JOB._replace(executors=3))
    until(lambda: site.pods("shrunk", "job") == [Pods(1, 2), Pods(1, 3)])
    site.simulator.scale("shrunk", 6)
    settles(lambda: site.pods("shrunk"), [Pods(1, 2, pending=4)])
    site.simulator.finish("job")
    until(lambda: site.pods("shrunk") == [Pods(1, 6)])
