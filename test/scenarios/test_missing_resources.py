"""What is reserved where the nodes or the queue have none of something."""

import pytest
from harness import expect
from stage import causes
from stage.clusters import EMPTY, NO_BIG_NODE_YET, NO_GPU_YET
from stage.comparison import assert_runs, assert_runs_to_its_end
from stage.driver import GPU
from stage.job import QUEUE, Job
from stage.launchers import kubeflow
from stage.schedulers import VOLCANO
from stage.simulator import Pods
from stage.site import settles, until

GPU_JOB = Job(2, gpus=1)


@pytest.mark.parametrize("mode", ["auto", "full", "elastic"])
@pytest.mark.parametrize("cluster", [NO_GPU_YET, NO_BIG_NODE_YET], ids=lambda each: each.name)
def test_the_driver_alone_is_reserved_until_a_node_can_hold_an_executor(site, cluster, mode):
    cluster._replace(pool=None).set_up(site)
    site.start_spark_gang(f"--reservation={mode}")
    kubeflow(site, cluster.job)
    settles(lambda: site.pods("job"), [Pods(drivers=1, pending=2)])
    assert expect.reserved(site.group_of("job")) == expect.pods(1)
    site.nodes(1, **cluster.pool)
    assert_runs_to_its_end(site, cluster.job)


@pytest.mark.parametrize("resource", ["cpu", "memory"])
def test_without_spark_gang_volcano_reads_a_capability_of_zero_as_no_limit(site, resource):
    EMPTY._replace(queue_limits={resource: "0"}).set_up(site)
    kubeflow(site, EMPTY.job)
    assert_runs_to_its_end(site, EMPTY.job)


@pytest.mark.parametrize("resource", ["cpu", "memory"])
def test_a_job_is_reserved_whole_under_such_a_capability(site, resource):
    EMPTY._replace(queue_limits={resource: "0"}).set_up(site)
    site.start_spark_gang()
    kubeflow(site, EMPTY.job)
    assert_runs(site, EMPTY.job)
    assert expect.reserved(site.group_of("job")) == expect.size(7, f"{4 * 1408}Mi")
    assert not causes.shortfalls(site)


def bar_gpus(site):
    """The nodes have GPUs, but the queue may use none. Returns the queue."""
    site.nodes(2, 16, **{GPU: "4"})
    VOLCANO.start(site)
    return site.queue(QUEUE, capability={GPU: "0"})


def test_without_spark_gang_a_capability_of_no_gpus_leaves_a_driver_without_executors(site):
    bar_gpus(site)
    kubeflow(site, GPU_JOB)
    settles(lambda: site.pods("job"), [Pods(drivers=1, pending=2)])


def test_a_job_waits_whole_until_its_queue_may_use_gpus_and_is_told_so(site):
    queue = bar_gpus(site)
    site.start_spark_gang()
    driver = kubeflow(site, GPU_JOB)
    settles(lambda: site.pods("job"), [Pods(pending=1)])
    app = {"metadata": driver["metadata"]["ownerReferences"][0]}
    event = until(lambda: expect.event(site.ns, app, causes.THE_QUEUE, GPU))
    assert event["reason"] == "TooLargeToRun"

    site.api.patch(queue, {"spec": {"capability": {GPU: "2"}}})
    assert_runs_to_its_end(site, GPU_JOB)
