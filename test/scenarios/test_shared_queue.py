"""Spark jobs in a queue that other pods use too, on Volcano's stock configuration."""

import time

from harness import expect, jobs
from harness.api import GROUP
from stage import workloads
from stage.clusters import EMPTY
from stage.comparison import assert_runs
from stage.job import QUEUE, Job
from stage.launchers import client, hinted_submit
from stage.schedulers import VOLCANO
from stage.simulator import Pods
from stage.site import settles, until
from test_waiting import FOUR_CPU_QUEUE, LONG_WAIT_SECONDS, assert_all_finish, submit_together


def test_executors_do_not_wait_for_the_batch_job_that_holds_their_driver(site):
    EMPTY._replace(queue_limits={"cpu": "6"}).set_up(site)
    site.start_spark_gang()
    owner = workloads.controller("Job", "etl", "batch/v1")
    driver = workloads.scheduled(site, VOLCANO, "etl-abc", 1, queue=QUEUE, owner=owner)
    client(site, Job(3), driver)
    assert_runs(site, Job(3), executors=2)


def test_a_backlog_stays_whole_while_another_pod_fills_its_queue(site):
    FOUR_CPU_QUEUE.set_up(site)
    site.start_spark_gang()
    task = workloads.scheduled(site.neighbour(), VOLCANO, "task", 4, queue=QUEUE)
    names = submit_together(site, hinted_submit, Job(3, cores=1, work=3), 4)
    time.sleep(2 * LONG_WAIT_SECONDS)
    assert site.pods(*names) == [Pods(pending=1)] * 4
    site.api.delete(task)
    # No garbage collector runs here to delete the group that Volcano made for the pod.
    site.api.delete_all(GROUP, task["metadata"]["namespace"])
    assert_all_finish(site, names)
    assert site.simulator.most_executors == dict.fromkeys(names, 3)


def test_a_rerun_with_a_fixed_id_waits_its_turn_beside_a_kept_executor(site):
    FOUR_CPU_QUEUE.set_up(site)
    site.start_spark_gang()
    run = jobs.plain_run(QUEUE, jobs.hints(3))
    kept = site.ns.create(run.executor())
    until(lambda: site.api.reread(kept)["status"]["phase"] == "Running")
    site.api.set_status(kept, phase="Succeeded")
    until(lambda: not site.ns.groups())
    other = Job(2, cores=1, name="other")
    hinted_submit(site, other)
    assert_runs(site, other)

    site.ns.create(run.executor())
    settles(lambda: site.pods(run.name), [Pods(pending=1)])
    site.simulator.finish("other")
    settles(lambda: site.pods(run.name), [Pods(executors=1)])
    expect.one_group(site.ns, run.native_group, QUEUE, expect.pods(3))
