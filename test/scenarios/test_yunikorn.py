"""On YuniKorn every pod takes the place of a placeholder, and none is left holding resources."""

import json

import pytest
from harness import build
from harness.api import APPLICATION, POD
from harness.process import REPO
from stage.job import Job
from stage.launchers import hinted_submit
from stage.simulator import Pods, role
from stage.site import settles
from stage.yunikorn import (
    TASK_GROUP_NAME,
    TASK_GROUPS,
    YUNIKORN,
    admission_controller,
    application_of,
)

RUNNING = [Pods(drivers=1, executors=2)]
BATCH_SCHEDULING = {"on": ["--enable-batch-scheduler"], "off": []}


def pyspark_case():
    """A PySpark application with pyspark.memory, and the pods that Spark built for it."""
    rows = map(json.loads, (REPO / "test/data/sizing.jsonl").read_text().splitlines())
    return next(row for row in rows if row["name"] == "pyspark-placeholder-s41")


# The operator's task groups ignore this key, so its executor placeholders are too small.
OVERHEAD_IN_CONF = {
    "executor": {"memoryOverhead": None},
    "sparkConf": {"spark.executor.memoryOverhead": "3g"},
}


@pytest.fixture
def site(site_without_volcano):
    site_without_volcano.nodes(2, 16)
    site_without_volcano.start_yunikorn()
    return site_without_volcano


def run(site, changes=None):
    spec = build.merge(pyspark_case()["application"]["spec"], changes or {})
    site.ns.create(build.resource(APPLICATION, "etl", spec=spec))


def placeholders_left(site):
    return sum(role(pod) == "placeholder" for pod in site.api.list(POD, site.ns.name))


def placeholder_totals(site):
    """YuniKorn's own account of the application's placeholders."""
    (driver,) = site.simulator.seen("driver")
    groups = application_of(driver)["placeholderData"]
    return {key: sum(group.get(key, 0) for group in groups) for key in ("count", "replaced")}


def requests(pods):
    containers = [pod["spec"]["containers"][0] for pod in pods]
    sizes = [build.amounts(container["resources"]["requests"]) for container in containers]
    return sorted((size["cpu"], size["memory"]) for size in sizes)


def assert_all_replaced(site):
    """YuniKorn also drops a placeholder that is too small, so their going proves too little."""
    settles(lambda: (site.pods("etl"), placeholders_left(site)), (RUNNING, 0))
    seen = site.simulator.seen
    assert requests(seen("placeholder")) == requests(seen("driver") + seen("executor"))
    assert placeholder_totals(site) == {"count": 3, "replaced": 3}


@pytest.mark.parametrize("batch_scheduling", BATCH_SCHEDULING)
def test_pyspark_replaces_all_its_placeholders(site, batch_scheduling):
    site.start_operator(BATCH_SCHEDULING[batch_scheduling])
    site.start_spark_gang()
    run(site)
    assert_all_replaced(site)
    simulated = site.simulator.seen("executor")[0]["spec"]["containers"][0]["resources"]
    assert build.amounts(simulated["requests"]) == build.amounts(pyspark_case()["executor"])


def test_placeholders_that_the_operator_sized_wrongly_are_corrected(site):
    site.start_operator()
    site.start_spark_gang()
    run(site, OVERHEAD_IN_CONF)
    assert_all_replaced(site)


def test_hand_written_groups_whose_placeholders_carry_spark_labels(site):
    labels = {"spark-role": "executor", build.APP_NAME: "etl"}
    site.start_operator([])
    site.start_spark_gang()
    groups = [
        {"name": "main", "minMember": 1, "minResource": pyspark_case()["driver"]},
        {"name": "workers", "minMember": 2, "minResource": pyspark_case()["executor"]},
    ]
    groups = json.dumps([{**group, "labels": labels} for group in groups])
    driver = {"annotations": {TASK_GROUPS: groups, TASK_GROUP_NAME: "main"}}
    run(site, {"driver": driver, "executor": {"annotations": {TASK_GROUP_NAME: "workers"}}})
    assert_all_replaced(site)
    assert all(
        "spark-role" in pod["metadata"]["labels"] for pod in site.simulator.seen("placeholder")
    )


def test_placeholders_of_executors_that_must_be_near_their_driver(site):
    site.start_operator([])
    site.start_spark_gang()
    selector = {"matchLabels": {"spark-role": "driver", "spark-app-name": "etl"}}
    term = {"labelSelector": selector, "topologyKey": "kubernetes.io/hostname"}
    near = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    run(site, {"executor": {"affinity": near}})
    assert_all_replaced(site)
    assert len({pod["spec"]["nodeName"] for pod in site.simulator.history.values()}) == 1


@pytest.mark.parametrize("policy", [None, "gangSchedulingStyle=Hard"])
def test_placeholders_do_not_keep_out_executors_that_must_keep_apart(site, policy):
    site.start_operator([])
    site.start_spark_gang()
    term = {"labelSelector": {"matchLabels": {"a": "b"}}, "topologyKey": "kubernetes.io/hostname"}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    driver = {"annotations": {"yunikorn.apache.org/schedulingPolicyParameters": policy}}
    run(site, {"driver": driver, "executor": {"labels": {"a": "b"}, "affinity": apart}})
    settles(lambda: (site.pods("etl"), placeholders_left(site)), (RUNNING, 0))
    if not policy:
        assert len({pod["spec"]["nodeName"] for pod in site.simulator.seen("executor")}) == 2


def test_a_job_that_leaves_the_scheduler_name_to_yunikorns_admission_controller(site):
    site.enter_context(admission_controller(site))
    site.start_spark_gang()
    unnamed = {"spark.kubernetes.scheduler.name": "default-scheduler"}
    hinted_submit(site, Job(2, name="etl", scheduler=YUNIKORN, settings=unnamed))
    assert_all_replaced(site)


def test_without_spark_gang_the_operator_gets_pyspark_memory_right(site):
    site.start_operator()
    run(site)
    assert_all_replaced(site)


def test_without_spark_gang_executors_do_not_fit_placeholders_that_were_sized_wrongly(site):
    site.start_operator()
    run(site, OVERHEAD_IN_CONF)
    settles(lambda: site.pods("etl"), RUNNING)
    assert placeholder_totals(site) == {"count": 3, "replaced": 1}
