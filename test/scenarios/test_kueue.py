"""Whole jobs wait for Kueue's quota. In every test a Ledger checks that Kueue counts each pod."""

import pytest
from stage import kueue, launchers
from stage.job import QUEUE, Job
from stage.kueue import KUEUE
from stage.simulator import Pods
from stage.site import settles, until

JOB = Job(2, cores=1, scheduler=KUEUE)
LAUNCHERS = ["kubeflow", "apache", "spark_submit", "client", "spark_connect"]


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
