"""Spark's VolcanoFeatureStep makes a group of its own, under an operator or alone."""

from harness import build, expect, jobs
from harness.api import GROUP
from harness.build import MANAGED_BY, QUEUE_NAME, application
from harness.jobs import APP_GROUP
from harness.process import eventually
from test_forged_reviews import assert_holding

TEMPLATE = {"queue": "other", "minResources": {"cpu": "6", "memory": "6Gi"}}
STEP = {"spark.kubernetes.driver.pod.featureSteps": "org.apache.spark.VolcanoFeatureStep"}
THREE = {"spark.executor.instances": "3"}


def test_the_feature_step_under_the_operator_ends_in_one_group_in_the_templates_queue(webhook, ns):
    app = ns.create(application(queue=None))
    ns.create(jobs.operator_group(app))
    run = jobs.feature_step_run(app)
    first = jobs.apply_native_group(ns, run, **TEMPLATE)
    jobs.start(ns, run)
    webhook.settle()
    assert ns.api.reread(first), "Spark has not finished applying it, so it would come back"

    jobs.apply_native_group(ns, run, run.pod, **TEMPLATE)

    eventually(lambda: expect.one_group(ns, APP_GROUP, "other", expect.pods(2)))
    expect.member(run.pod, APP_GROUP)
    expect.member(ns.create(run.executor(run.pod)), APP_GROUP)
    webhook.settle()
    expect.one_group(ns, APP_GROUP, "other", expect.pods(2))


def test_a_templates_queue_outlives_the_replaced_group_and_our_restart(webhook, ns):
    run = jobs.start_with_feature_step(ns, ns.create(application(queue=None)), **TEMPLATE)
    eventually(lambda: expect.one_group(ns, APP_GROUP, "other"))
    webhook.stop()
    webhook.start()
    ns.create(run.executor(run.pod))
    webhook.settle()
    ns.api.delete(expect.one_group(ns, APP_GROUP, "other"))
    eventually(lambda: expect.one_group(ns, APP_GROUP, "other"))


def test_a_templates_queue_replaces_the_drivers_annotation_only_where_it_wins(webhook, ns):
    alone = submit(ns, "myqueue", queue="other")
    assert alone.pod["metadata"]["annotations"][QUEUE_NAME] == "other"
    becomes(ns, alone, "other", expect.pods(4))
    under_app = jobs.start_with_feature_step(ns, ns.create(application()), **TEMPLATE)
    assert QUEUE_NAME not in under_app.pod["metadata"]["annotations"]


def test_a_second_invocation_believes_the_queue_that_the_first_took_from_the_template(webhook, ns):
    run = jobs.feature_step_run(ns.create(application(queue=None, sparkConf=STEP)))
    jobs.apply_native_group(ns, run, **TEMPLATE)
    for annotations in ({}, {QUEUE_NAME: "other"}):
        assert webhook.review(ns.place(run.driver(annotations=annotations)))["allowed"]
        expect.group_is(ns.get(GROUP, APP_GROUP), "other", expect.pods(2))


def test_a_templates_queue_stays_ahead_of_an_application_with_no_batch_scheduler(webhook, ns):
    conf = STEP | {"spark.kubernetes.scheduler.name": "volcano"}
    asks = {"driver": {"annotations": {QUEUE_NAME: "myqueue"}}}
    app = application(queue=None, batchScheduler=None, sparkConf=conf)
    run = jobs.start_with_feature_step(
        ns, ns.create(build.merge(app, {"spec": asks})), queue="other"
    )
    becomes(ns, run, "other", expect.pods(2))
    webhook.settle()
    expect.one_group(ns, run.native_group, "other", expect.pods(2))


def test_a_templates_queue_that_an_earlier_release_noted_still_counts(webhook, ns):
    run = submit(ns, "myqueue")
    becomes(ns, run, "myqueue", expect.pods(4))
    ns.api.patch(run.pod, {"metadata": {"annotations": {"spark-gang/template-queue": "other"}}})
    becomes(ns, run, "other", expect.pods(4))


def test_the_feature_step_alone_keeps_the_group_that_its_template_made(webhook, ns):
    mark = ns.cluster.audit_mark()
    run = submit(ns, "myqueue", **TEMPLATE)
    expect.member(run.pod, run.native_group)
    expect.member(ns.create(run.executor(run.pod)), run.native_group)
    webhook.settle()
    expect.one_group(ns, run.native_group, "other", expect.size(6, "6Gi"))
    assert [write for write in webhook.writes(mark, ns.name) if "podgroups" in write] == []


def run_in(queue):
    run = jobs.feature_step_run()
    run.annotations[QUEUE_NAME] = queue
    return run


def submit(ns, asked, /, **template):
    """A spark-submit with the feature step and three executors, whose pods ask for a queue."""
    run = run_in(asked)
    jobs.apply_native_group(ns, run, **template)
    submission = jobs.Submission(ns, run, THREE)
    jobs.apply_native_group(ns, run, run.pod, **template)
    return submission.store_config_maps()


def becomes(ns, run, queue, reserves):
    return eventually(lambda: expect.group_is(ns.get(GROUP, run.native_group), queue, reserves))


def test_without_a_template_the_group_is_held_until_it_is_placed_and_sized(webhook, ns):
    run = run_in("myqueue")
    assert_holding(jobs.apply_native_group(ns, run))
    submission = jobs.Submission(ns, run, THREE)
    assert_holding(jobs.apply_native_group(ns, run, run.pod))
    submission.store_config_maps()

    group = becomes(ns, run, "myqueue", expect.pods(4))
    assert group["metadata"]["labels"][MANAGED_BY] == "spark-gang"
    expect.member(ns.create(run.executor(run.pod)), run.native_group)
    webhook.settle()
    expect.one_group(ns, run.native_group, "myqueue", expect.pods(4), run.pod)
    jobs.finish(ns, run)
    eventually(lambda: not ns.groups())


def test_sparks_second_apply_does_not_undo_a_group_that_is_already_complete(webhook, ns):
    run = run_in("myqueue")
    jobs.apply_native_group(ns, run)
    jobs.submit(ns, THREE, run=run)
    becomes(ns, run, "myqueue", expect.pods(4))
    expect.group_is(jobs.apply_native_group(ns, run, run.pod), "myqueue", expect.pods(4))


def test_what_a_template_sets_is_kept_and_the_rest_is_filled_in(serve, ns):
    ns.api.patch(ns.object, {"metadata": {"annotations": {QUEUE_NAME: "other"}}})
    serve()
    six = TEMPLATE["minResources"]
    for asked, template, queue, reserves in [
        (None, {}, "other", expect.pods(4)),
        ("myqueue", {"queue": "other"}, "other", expect.pods(4)),
        ("myqueue", {"queue": "default"}, "myqueue", expect.pods(4)),
        ("myqueue", {"minResources": six}, "myqueue", build.amounts(six)),
        ("myqueue", {"priorityClassName": "system-node-critical"}, "myqueue", expect.pods(4)),
    ]:
        group = becomes(ns, submit(ns, asked, **template), queue, reserves)
        assert group["spec"].get("priorityClassName") == template.get("priorityClassName")


def test_a_min_member_that_a_lone_driver_can_never_meet_is_lowered(webhook, ns):
    for template, queue, reserves in [
        ({}, "myqueue", expect.pods(4)),
        (TEMPLATE, "other", expect.size(6, "6Gi")),
    ]:
        run = submit(ns, "myqueue", minMember=4, **template)
        becomes(ns, run, queue, reserves)
        told = eventually(lambda run=run: expect.event(ns, run.pod, "minMember"))
        assert told["reason"] == "MinMemberLowered"


def test_client_mode_is_told_that_its_templates_queue_is_lost(webhook, ns):
    placed, lost = run_in("myqueue"), run_in(None)
    for run, queue in [(placed, "myqueue"), (lost, "default")]:
        run.pod = ns.create(run.executor())
        becomes(ns, run, queue, expect.pods(1))
    eventually(lambda: any(event["reason"] == "TemplateIgnored" for event in ns.events()))
    webhook.settle()
    (told,) = (event for event in ns.events() if event["reason"] == "TemplateIgnored")
    assert told["involvedObject"]["name"] in (lost.pod["metadata"]["name"], lost.native_group)


def test_other_workloads_groups_are_not_held(webhook, ns):
    for name in ("training", "spark-training-podgroup"):
        expect.group_is(ns.create(build.group(name)), "default", {})
