"""Real spark-submit with the real VolcanoFeatureStep, and no operator."""

import pytest
import yaml
from harness import build, expect
from harness.api import GROUP
from stage import peers
from stage.clusters import EMPTY
from stage.comparison import assert_runs
from stage.driver import FEATURE_STEP
from stage.job import QUEUE, Job
from stage.launchers import real_submit
from stage.simulator import Pods, bound
from stage.site import settles, size, until
from stage.timeline import Timeline

JOB = Job(2, cores=1)
RUNNING = Pods(drivers=1, executors=2)
WHOLE_JOB = expect.pods(3)
FULL = {
    "minMember": 1,
    "queue": "reports",
    "priorityClassName": "system-cluster-critical",
    "minResources": size(5, 10),
}

# The template's spec, and the queue and the reservation that the group must have.
TEMPLATES = {
    "no-template": (None, QUEUE, WHOLE_JOB),
    "min-member-1": ({"minMember": 1}, QUEUE, WHOLE_JOB),
    "min-member-3": ({"minMember": 3}, QUEUE, WHOLE_JOB),
    "queue-only": ({"queue": "reports"}, "reports", WHOLE_JOB),
    "full": (FULL, "reports", build.amounts(FULL["minResources"])),
}


@pytest.fixture(autouse=True)
def _feature_step(monkeypatch):
    peers.add_feature_step(monkeypatch)


def with_template(directory, spec):
    settings = dict(FEATURE_STEP)
    if spec:
        path = directory / "podgroup.yaml"
        template = {"apiVersion": GROUP.api_version, "kind": GROUP.kind, "spec": spec}
        path.write_text(yaml.safe_dump(template))
        settings["spark.kubernetes.scheduler.volcano.podGroupTemplateFile"] = str(path)
    return JOB._replace(settings=settings)


def assert_runs_in_one_group(site, timeline, queue, reserves):
    """The group was right when the driver was bound, and stays so. It is returned."""
    assert_runs(site, JOB, queues={queue})
    (driver,) = site.simulator.seen("driver")
    name = driver["metadata"]["labels"][build.APP_ID] + "-podgroup"
    binding = until(lambda: timeline.first(driver, bound))
    expect.group_is(timeline.group_at(binding, name), queue, reserves)
    settles(lambda: (site.pods("job"), site.queues_of_groups()), ([RUNNING], {name: queue}))
    for pod in site.simulator.history_of("job"):
        expect.member(pod, name)
    return expect.one_group(site.ns, name, queue, reserves, driver)


@pytest.mark.parametrize(("spec", "queue", "reserves"), TEMPLATES.values(), ids=TEMPLATES)
def test_the_template_is_kept_and_what_it_leaves_unset_is_filled_in(
    site, tmp_path, spec, queue, reserves
):
    EMPTY.set_up(site)
    site.queue("reports")
    site.start_spark_gang()
    timeline = site.enter_context(Timeline(site.ns))
    real_submit(site, with_template(tmp_path, spec))
    group = assert_runs_in_one_group(site, timeline, queue, reserves)

    spec = spec or {}
    assert group["spec"].get("priorityClassName") == spec.get("priorityClassName")
    reasons = [event["reason"] for event in site.ns.events()]
    assert reasons.count("MinMemberLowered") == (spec.get("minMember") == 3), reasons


def test_the_queue_of_the_namespace_is_used_when_the_job_names_none(site, tmp_path):
    EMPTY.set_up(site)
    site.api.patch(site.ns.object, {"metadata": {"annotations": {build.QUEUE_NAME: QUEUE}}})
    site.start_spark_gang()
    timeline = site.enter_context(Timeline(site.ns))
    site.spark_submit("job", with_template(tmp_path, None).conf())
    assert_runs_in_one_group(site, timeline, QUEUE, WHOLE_JOB)


@pytest.mark.parametrize("template", ["no-template", "min-member-3"])
def test_the_next_job_waits_its_turn(site, tmp_path, template):
    """The queue fits one job, and the driver of another."""
    EMPTY._replace(queue_limits={"cpu": "4"}).set_up(site)
    site.start_spark_gang()
    job = with_template(tmp_path, TEMPLATES[template][0])
    real_submit(site, job)
    assert_runs(site, job)
    real_submit(site, job._replace(name="next"))
    settles(lambda: site.pods("job", "next"), [RUNNING, Pods(pending=1)])
    site.simulator.finish("job")
    assert_runs(site, job._replace(name="next"))


def test_without_spark_gang_the_job_runs_in_the_default_queue_with_nothing_reserved(site, tmp_path):
    EMPTY.set_up(site)
    real_submit(site, with_template(tmp_path, {"minMember": 1}))
    assert_runs(site, JOB, queues={"default"})
    assert not expect.reserved(site.group_of("job"))


def test_without_spark_gang_a_min_member_of_three_never_starts(site, tmp_path):
    EMPTY.set_up(site)
    real_submit(site, with_template(tmp_path, {"minMember": 3}))
    settles(lambda: site.pods("job"), [Pods(pending=1)])
