"""Real spark-submit, whose job is sized from the settings that it stores for its driver."""

import statistics
from typing import NamedTuple

import pytest
import yaml
from harness import build, expect
from stage.clusters import EMPTY
from stage.driver import GPU
from stage.job import QUEUE, marks
from stage.schedulers import VOLCANO
from stage.simulator import Pods, bound
from stage.site import settles, until
from stage.timeline import Timeline

RUNNING = Pods(drivers=1, executors=2)
# Site.spark_submit adds the scheduler's name. Spark's default is two executors.
IN_QUEUE = marks("annotation", {build.QUEUE_NAME: QUEUE}, ["driver"])
# It fits one job, and the driver of another.
FOUR_CPU_QUEUE = EMPTY._replace(queue_limits={"cpu": "4"})
SIDECAR = {"spec": {"containers": [{"name": "spark"}, build.container("shipper", "500m", "256Mi")]}}


class Submission(NamedTuple):
    reserves: dict
    conf: dict | None = None
    template: dict | None = None  # the executors'
    program: str = "job.jar"


SUBMISSIONS = {
    "defaults": Submission(expect.pods(3)),
    # Python adds 40% to a heap of 1024Mi.
    "python": Submission(expect.size(3, f"{3 * 1433}Mi"), program="job.py"),
    "pod-template": Submission(expect.size(4, f"{3 * 1408 + 2 * 256}Mi"), template=SIDECAR),
    "large-executors": Submission(
        expect.size(1 + 3 * 4, f"{1408 + 3 * (8192 + 819)}Mi") | {GPU: 3},
        {
            "spark.executor.instances": "3",
            "spark.executor.cores": "4",
            "spark.executor.memory": "8g",
            "spark.executor.resource.gpu.amount": "1",
            "spark.executor.resource.gpu.vendor": "nvidia.com",
        },
    ),
    "dynamic-allocation": Submission(
        expect.pods(1 + 4),
        {
            "spark.dynamicAllocation.enabled": "true",
            "spark.dynamicAllocation.initialExecutors": "4",
            "spark.dynamicAllocation.maxExecutors": "4",
        },
    ),
    "hinted-count": Submission(
        expect.pods(1 + 5),
        marks("annotation", {"spark-gang/executors": "5"}, ["driver"]),
    ),
}


def submit(site, name, conf, program="job.jar"):
    """Returns the driver."""
    site.spark_submit(name, conf, program)
    return until(lambda: site.simulator.history_of(name))[0]


@pytest.mark.parametrize("case", SUBMISSIONS.values(), ids=SUBMISSIONS)
def test_the_job_is_reserved_whole_before_its_driver_is_bound(site, tmp_path, case):
    site.nodes(2, 16, **{GPU: "2"})
    site.queue(QUEUE)
    VOLCANO.start(site)
    site.start_spark_gang()
    timeline = site.enter_context(Timeline(site.ns))
    conf = IN_QUEUE | (case.conf or {})
    if case.template:
        (tmp_path / "executor.yaml").write_text(yaml.safe_dump(case.template))
        conf["spark.kubernetes.executor.podTemplateFile"] = str(tmp_path / "executor.yaml")

    driver = submit(site, "report", conf, case.program)
    binding = until(lambda: timeline.first(driver, bound))
    name = driver["metadata"]["labels"][build.APP_ID] + "-podgroup"
    until(lambda: site.pods("report")[0].executors >= 2)
    expect.group_is(timeline.group_at(binding, name), QUEUE, case.reserves, driver)
    settles(lambda: expect.reserved(expect.one_group(site.ns, name, QUEUE)), case.reserves)


def test_the_next_job_waits_its_turn(site):
    FOUR_CPU_QUEUE.set_up(site)
    site.start_spark_gang()
    site.spark_submit("first", IN_QUEUE)
    until(lambda: site.pods("first") == [RUNNING])

    # Volcano enqueues a holding group at once. Its driver must not slip in on that.
    site.spark_submit("second", IN_QUEUE)
    settles(lambda: site.pods("first", "second"), [RUNNING, Pods(pending=1)])
    site.simulator.finish("first")
    until(lambda: site.pods("second") == [RUNNING])
    until(lambda: len(site.ns.groups()) == 1)


def test_without_spark_gang_a_second_driver_starts_with_no_room_for_its_executors(site):
    FOUR_CPU_QUEUE.set_up(site)
    site.spark_submit("first", IN_QUEUE)
    until(lambda: site.pods("first") == [RUNNING])
    site.spark_submit("second", IN_QUEUE)
    settles(lambda: site.pods("first", "second"), [RUNNING, Pods(drivers=1, pending=2)])
    assert list(site.queues_of_groups().values()) == [QUEUE, QUEUE]


def test_reading_the_settings_adds_under_a_second_to_the_start(site):
    EMPTY.set_up(site)
    timeline = site.enter_context(Timeline(site.ns))

    def seconds_to_bind(name):
        driver = submit(site, name, IN_QUEUE)
        until(lambda: site.pods(name) == [RUNNING])
        site.simulator.finish(name)
        return until(lambda: timeline.seconds_until(driver, bound))

    def median(setup):
        times = [seconds_to_bind(f"{setup}-{number}") for number in range(5)]
        print(f"{setup}: drivers were bound after", *(f"{each:.2f}" for each in times), "s")
        return statistics.median(times)

    without = median("without")
    webhook = site.start_spark_gang("--read-settings=false", values={"readSettings": False})
    off = median("off")
    webhook.chart.unregister()
    webhook.stop()
    site.start_spark_gang()
    assert median("on") - min(without, off) < 1
