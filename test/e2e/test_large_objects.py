"""What is kept of an object has a ceiling, and a job that passes it is told which field did."""

import pytest
from harness import build, expect, jobs
from harness.api import ApiError
from harness.build import Run, application
from harness.jobs import APP_GROUP
from harness.process import eventually

HUGE = "x" * 250_000


def hosts(count):
    names = [f"node-{number:04}.eu-west-1.example.com" for number in range(count)]
    term = {"matchExpressions": [{"key": "host", "operator": "In", "values": names}]}
    required = {"nodeSelectorTerms": [term]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}


def test_an_annotation_that_is_not_read_is_not_kept_and_harms_no_job(webhook, ns):
    note = {"volcano.sh/note": HUGE}
    run = jobs.launch(ns, application(annotations=note), annotations=note)
    expect.one_group(ns, APP_GROUP, reserves=expect.pods(2))
    expect.member(run.pod, APP_GROUP)
    for kind in ("kubeflow_applications", "drivers"):
        eventually(lambda kind=kind: 0 < webhook.metric("cache_bytes", kind=kind) < 1024)


def test_an_affinity_of_a_hundred_hosts_for_each_role_is_within_the_limit(webhook, ns):
    role = {"affinity": hosts(100)}
    expect.member(jobs.launch(ns, application(driver=role, executor=role)).pod, APP_GROUP)


@pytest.mark.parametrize(
    ("app", "driver", "field"),
    [
        ({"executor": {"affinity": hosts(1000)}}, {}, "affinity"),
        ({"annotations": {"spark-gang/note": HUGE}}, {}, "spark-gang/note"),
        ({}, {"annotations": {build.QUEUE_NAME: HUGE}}, build.QUEUE_NAME),
    ],
    ids=["affinity", "application", "pod"],
)
def test_a_driver_beyond_the_limit_is_denied_with_the_field(webhook, ns, app, driver, field):
    run = Run(ns.create(application(**app)))
    with pytest.raises(ApiError, match=f"more than 8 KiB .* {field}"):
        ns.create(run.driver(**driver))
    assert ns.groups() == {}


def test_the_limit_does_not_touch_a_job_that_asks_for_no_scheduler(webhook, ns):
    app = application(queue=None, batchScheduler=None, executor={"affinity": hosts(1000)})
    assert jobs.launch(ns, app).pod["spec"]["schedulerName"] == "default-scheduler"


@pytest.mark.parametrize("grown", ["application", "driver", "group"])
def test_a_running_job_that_outgrows_the_limit_is_told_and_goes_on(webhook, ns, grown):
    run = jobs.launch(ns, application(), nodeName="big")
    objects = {"application": run.app, "driver": run.pod, "group": ns.groups()[APP_GROUP]}
    ns.api.patch(objects[grown], {"metadata": {"annotations": {"spark-gang/submitted": HUGE}}})
    eventually(lambda: expect.event(ns, run.app, "8 KiB", "spark-gang/submitted"))
    expect.member(ns.create(run.executor(run.pod)), APP_GROUP)
    expect.one_group(ns, APP_GROUP, reserves=expect.pods(2))


def test_a_queue_whose_list_of_namespaces_cannot_be_kept_lets_nobody_in(webhook, ns):
    queue = ns.queue("long", annotations={"spark-gang/namespaces": "a," * 10_000})
    run = Run(ns.create(application(queue=queue)))
    with pytest.raises(ApiError, match="has more in its spark-gang/namespaces"):
        ns.create(run.driver())


def test_a_group_that_has_outgrown_the_limit_still_follows_its_job(webhook, ns):
    run = jobs.launch(ns, application(), nodeName="big")
    others = [{**build.owner(run.pod, False), "uid": f"{n:036}"} for n in range(200)]
    owners = [build.owner(run.app), *others]
    ns.api.patch(ns.groups()[APP_GROUP], {"metadata": {"ownerReferences": owners}})
    eventually(lambda: expect.event(ns, run.app, "8 KiB", "ownerReferences"))
    ns.api.delete(run.pod)
    app = ns.api.patch(run.app, {"spec": {"batchSchedulerOptions": {"queue": "other"}}})
    rerun = jobs.start(ns, Run(app))
    assert len(expect.one_group(ns, APP_GROUP, "other")["metadata"]["ownerReferences"]) == 201
    jobs.finish(ns, rerun)
    eventually(lambda: not ns.groups())


def test_the_owner_of_a_pod_that_is_too_large_to_parse_is_told_so(webhook, ns):
    labels = {f"label-{number}": "" for number in range(20_000)}
    with pytest.raises(ApiError, match="more than 16384 values"):
        ns.create(jobs.plain_run().driver(labels=labels))
