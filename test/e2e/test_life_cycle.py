"""A group lasts as long as its job and no longer, and other people's groups are left alone."""

import uuid

import pytest
from harness import build, expect, jobs
from harness.api import GROUP, POD
from harness.build import GROUP_NAME, Run, application
from harness.jobs import APP_GROUP
from harness.process import eventually

RETRY = {"type": "OnFailure", "onFailureRetries": 3, "onFailureRetryInterval": 600}


@pytest.mark.parametrize("state", ["COMPLETED", "FAILED", "FAILING", "SUSPENDED"])
def test_the_group_goes_when_the_job_stops_and_returns_with_the_next_run(webhook, ns, state):
    run = jobs.launch(ns, application(restartPolicy=RETRY))
    if state == "SUSPENDED":
        ns.api.patch(run.app, {"spec": {"suspend": True}})
    jobs.finish(ns, run, state)
    eventually(lambda: not ns.groups())

    ns.api.delete(run.pod)
    ns.api.patch(run.app, {"spec": {"suspend": None}})
    jobs.start(ns, Run(jobs.set_state(ns, run.app, "PENDING_RERUN")))
    expect.one_group(ns, APP_GROUP, reserves=expect.pods(2))


def test_the_operators_group_goes_when_submission_fails(webhook, ns):
    app = ns.create(application(restartPolicy=RETRY))
    ns.create(jobs.operator_group(app))
    jobs.set_state(ns, app, "SUBMISSION_FAILED")
    eventually(lambda: not ns.groups())


def test_a_group_stays_while_a_live_pod_names_it(webhook, ns):
    run = jobs.launch(ns, application())
    executor = ns.create(run.executor(run.pod))
    group = ns.groups()[APP_GROUP]
    ns.api.set_status(run.pod, phase="Succeeded")
    jobs.set_state(ns, run.app, "COMPLETED")
    webhook.settle()
    assert ns.groups()[APP_GROUP]["metadata"]["uid"] == group["metadata"]["uid"]
    ns.api.delete(executor)
    eventually(lambda: not ns.groups())


def test_a_live_pod_that_is_not_sparks_also_keeps_the_group(webhook, ns):
    run = jobs.launch(ns, application())
    ns.create(build.pod("helper", None, {GROUP_NAME: APP_GROUP}, schedulerName="volcano"))
    jobs.finish(ns, run)
    webhook.settle()
    assert list(ns.groups()) == [APP_GROUP]


@pytest.mark.parametrize("state", ["", "PENDING_RERUN", "RESUMING"])
def test_a_group_made_ahead_of_its_driver_is_kept(webhook, ns, state):
    app = jobs.set_state(ns, ns.create(application()), state)
    group = ns.create(jobs.operator_group(app))
    webhook.settle()
    assert ns.groups() == {APP_GROUP: group}


def test_a_group_that_a_rerun_will_reuse_is_kept_but_holds_no_quota(webhook, ns):
    run = jobs.launch(ns, application())
    group = ns.api.set_status(ns.groups()[APP_GROUP], phase="Inqueue")
    jobs.set_state(ns, run.app, "PENDING_RERUN")
    ns.api.delete(run.pod)
    eventually(lambda: "minResources" not in ns.groups()[APP_GROUP]["spec"])
    webhook.settle()
    jobs.start(ns, Run(run.app))
    reused = expect.one_group(ns, APP_GROUP, reserves=expect.pods(2))
    assert reused["metadata"]["uid"] == group["metadata"]["uid"]
    assert reused["status"]["phase"] == "Pending"


def test_a_new_run_has_a_group_while_the_status_still_tells_of_the_old_one(webhook, ns):
    run = jobs.launch(ns, application(restartPolicy=RETRY))
    jobs.finish(ns, run, "SUBMISSION_FAILED")
    ns.api.delete(run.pod)
    jobs.start(ns, Run(run.app))
    webhook.settle()
    eventually(lambda: expect.one_group(ns, APP_GROUP, reserves=expect.pods(2)))


def test_a_delete_that_was_overtaken_by_a_resubmission_misses(serve, ns, proxy):
    webhook = serve(proxy=proxy)
    old = jobs.launch(ns, application())
    delete = proxy.inject("^DELETE .*/podgroups/", hold=True, times=1)
    jobs.finish(ns, old)
    eventually(lambda: delete.hits)
    for obj in (old.pod, ns.groups()[APP_GROUP], old.app):
        ns.api.delete(obj)
    group = ns.create(jobs.operator_group(ns.create(application())))
    delete.release()
    webhook.settle()
    eventually(lambda: webhook.metric("group_writes_total", action="delete", result="conflict"))
    assert ns.groups() == {APP_GROUP: group}


def test_a_delete_is_confirmed_by_a_live_read(serve, ns, proxy):
    webhook = serve(proxy=proxy)
    run = jobs.launch(ns, application())
    webhook.settle()
    group = ns.groups()[APP_GROUP]
    reads = proxy.inject(f"^GET .*/namespaces/{ns.name}/", hold=True)
    jobs.finish(ns, run)
    eventually(lambda: reads.hits)
    ns.api.delete(run.pod)
    jobs.set_state(ns, run.app, "SUBMITTED")
    reads.release()
    webhook.settle()
    assert ns.groups()[APP_GROUP]["metadata"]["uid"] == group["metadata"]["uid"]


@pytest.mark.parametrize("launcher", ["operator", "plain"])
def test_a_live_jobs_lost_group_is_restored(webhook, ns, launcher):
    if launcher == "operator":
        name, owner = APP_GROUP, jobs.launch(ns, application()).app
    else:
        run = jobs.start(ns, jobs.plain_run(annotations=jobs.hints(1)))
        name, owner = run.native_group, run.pod

    def right_group():
        return expect.one_group(ns, name, "myqueue", expect.pods(2), owner)

    ns.api.delete(eventually(right_group))
    eventually(right_group)


def test_only_ownerless_podless_spark_groups_are_swept_and_only_when_old(serve, ns):
    job = {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "name": "train"}
    job |= {"uid": str(uuid.uuid4()), "controller": True}
    in_use = jobs.feature_step_run()
    ns.create(in_use.executor())
    kept = [
        build.group("team-group"),
        build.group("team-podgroup"),
        build.group("spark-by-hand-pg"),
        build.group(f"podgroup-{uuid.uuid4()}"),
        build.group(Run().native_group, [job]),
        build.group(in_use.native_group),
    ]
    kept = {group["metadata"]["name"]: ns.create(group) for group in kept}
    orphan = jobs.apply_native_group(ns, Run())
    patient = serve()
    patient.settle()
    assert ns.api.reread(orphan)
    patient.stop()

    webhook = serve("--orphan-age=1s")
    eventually(lambda: not ns.api.reread(orphan))
    webhook.settle()
    assert ns.groups() == kept


@pytest.mark.parametrize("made_by", ["Volcano", "Spark"])
def test_a_job_that_ran_before_we_were_installed_keeps_its_group(serve, ns, made_by):
    run = Run(ns.create(application()), "volcano")
    name = run.native_group if made_by == "Spark" else f"podgroup-{run.app['metadata']['uid']}"
    jobs.start(ns, run, annotations={GROUP_NAME: name})
    ns.api.bind(run.pod, "big")
    group = ns.create(build.group(name, [build.owner(run.pod)], phase="Running", queue="other"))
    jobs.set_state(ns, run.app, "RUNNING")
    webhook = serve()
    expect.member(ns.create(run.executor(run.pod)), name)
    webhook.settle()
    assert ns.groups() == {name: group}


def test_events_are_not_repeated_by_later_passes_or_a_restart(serve, ns):
    queue = ns.queue("team", capability={"cpu": "10"})
    webhook = serve()
    run = jobs.launch(ns, application(queue=queue, executor={"instances": 5000}))
    eventually(lambda: expect.event(ns, run.app, "5000"))
    for _ in range(2):
        ns.create(run.executor(run.pod))
        ns.api.delete_all(GROUP, ns.name)
        eventually(ns.groups)
        webhook.stop()
        webhook.start()
    webhook.settle()
    assert expect.event(ns, run.app, "5000").get("count", 1) == 1


def test_one_malformed_object_does_not_affect_the_others(serve, ns):
    nonsense = {"spark.executor.instances": {"a": [1]}, "spark.executor.memory": None}
    odd = build.apache_application("odd", nonsense)
    ns.create(Run(ns.create(odd), "volcano").driver())
    ns.create(build.apache_application("odder") | {"spec": "text", "status": [1]})
    ns.create(build.pod("no-id", {"spark-role": "executor"}, schedulerName="volcano"))
    ns.create(jobs.plain_run(annotations=jobs.hints("9" * 40, "-1", "1e999")).driver())
    webhook = serve()
    jobs.launch(ns, application())
    webhook.settle()
    expect.group_is(ns.groups()[APP_GROUP], "myqueue", expect.pods(2))


@pytest.mark.slow
def test_the_garbage_collector_takes_groups_with_their_owners_while_we_are_down(webhook, ns):
    ns.cluster.start_controller_manager()
    try:
        operated = jobs.launch(ns, application())
        plain = jobs.start(ns, jobs.plain_run())
        ns.create(plain.executor(plain.pod))
        eventually(lambda: expect.group_is(ns.get(GROUP, plain.native_group), owner=plain.pod))
        webhook.stop()
        assert len(ns.groups()) == 2
        ns.api.delete(operated.app)
        ns.api.delete(plain.pod)
        eventually(lambda: not ns.groups() and not ns.api.list(POD, ns.name), timeout=60)
    finally:
        ns.cluster.stop_controller_manager()
