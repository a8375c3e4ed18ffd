"""`doctor` on faults in groups and pods. Where the fix is a command, it is run and must cure."""

import json

import pytest
from harness import build, expect, jobs
from harness.api import COSCHEDULING_GROUP, GROUP, POD
from harness.saved import unschedulable
from test_doctor_support import PROTECTED, Doctor, start_job

TWO_PODS = {"cpu": "2", "memory": "2816Mi"}
TASK_GROUPS = "yunikorn.apache.org/task-groups"


@pytest.fixture
def doctor(ns):
    return Doctor(ns)


def automatic_group(ns, owner):
    """What Volcano's controller makes for the pods of one owner, and their annotation."""
    name = f"podgroup-{owner['metadata']['uid']}"
    ns.create(build.group(name, [build.owner(owner)], queue="default", phase="Running"))
    return {build.GROUP_NAME: name}


def test_healthy_jobs_and_other_workloads_give_no_findings(ns, doctor):
    start_job(ns)
    done = start_job(ns, build.application("done"))
    jobs.finish(ns, done)
    ns.api.delete(done.group)
    unscheduled = jobs.launch(ns, build.application("plain", None, batchScheduler=None))
    ns.create(unscheduled.executor(unscheduled.pod))
    stepped = jobs.start_with_feature_step(ns, queue="myqueue", phase="Completed")
    jobs.finish(ns, stepped)
    ns.create(build.group("training", minMember=8, minResources=TWO_PODS, phase="Inqueue"))
    ns.create(build.group("idle-pg", queue="nowhere", phase="Pending"))
    ns.create(build.pod("worker", None, {build.GROUP_NAME: "training"}, schedulerName="volcano"))

    assert doctor.findings("--orphan-age=0s") == []
    assert doctor.run().stdout == f"No problems found in namespace {ns.name}.\n"


@pytest.mark.parametrize("mode", ["full", "elastic"])
def test_what_the_webhook_does_is_healthy(ns, doctor, serve, mode):
    webhook = serve(f"--reservation={mode}")
    conf = {"spark.kubernetes.scheduler.name": "volcano"}
    runs = [
        jobs.launch(ns, build.application(executor={"instances": 4})),
        jobs.launch(ns, build.application("yuni", "root.a", batchScheduler="yunikorn")),
        jobs.start(ns, jobs.plain_run(annotations=jobs.hints(3))),
        jobs.start(ns, build.Run(ns.create(build.apache_application("apache", conf)), "volcano")),
        jobs.start_with_feature_step(ns, queue="other"),
    ]
    for run in runs:
        ns.create(run.executor(run.pod))
    webhook.settle()
    assert doctor.findings() == []


def test_the_operators_unused_group_beside_sparks(ns, doctor):
    app = ns.create(build.application())
    ns.create(jobs.operator_group(app, queue="myqueue", minResources=TWO_PODS, phase="Inqueue"))
    run = jobs.feature_step_run(app)
    jobs.apply_native_group(ns, run, queue="myqueue", phase="Inqueue")
    jobs.start(ns, run, annotations=PROTECTED)
    doctor.cure("duplicate-group", jobs.APP_GROUP, 'holds cpu 2, memory 2816Mi of queue "myqueue"')
    assert list(ns.groups()) == [run.native_group]


def test_sparks_unused_group_beside_the_operators(ns, doctor):
    run = start_job(ns)
    jobs.apply_native_group(ns, run, run.pod)
    doctor.cure("duplicate-group", run.native_group, jobs.APP_GROUP)
    assert list(ns.groups()) == [jobs.APP_GROUP]


def test_a_job_that_volcano_split_in_the_default_queue(ns, doctor):
    run = build.Run(ns.create(build.application()), "volcano")
    jobs.start(ns, run, annotations=PROTECTED | automatic_group(ns, run.app))
    ns.create(run.executor(run.pod, annotations=automatic_group(ns, run.pod)))
    split, queue = doctor.findings()
    assert (split["check"], queue["check"]) == ("duplicate-group", "wrong-queue")
    assert 'asks for queue "myqueue"' in queue["message"]
    assert split["fix"].startswith("install spark-gang")


def test_an_orphan_is_reported_once_it_is_old_enough(ns, doctor):
    run = jobs.feature_step_run()
    jobs.apply_native_group(ns, run, queue="other", minResources={"cpu": "7"}, phase="Inqueue")
    assert doctor.findings() == []
    doctor.cure("orphaned-group", 'holds cpu 7 of queue "other"', arguments=["--orphan-age=0s"])


def test_the_group_of_a_finished_application(ns, doctor):
    jobs.finish(ns, start_job(ns, phase="Inqueue"))
    doctor.cure("finished-group", jobs.APP_GROUP, "holds cpu 2, memory 2816Mi")


def test_sparks_group_that_holds_quota_after_its_driver_finished(ns, doctor):
    run = jobs.start_with_feature_step(ns, minResources={"cpu": "3"}, phase="Inqueue")
    jobs.finish(ns, run)
    doctor.cure("finished-group", "holds cpu 3")


def test_volcanos_own_group_that_holds_quota_after_its_driver_finished(ns, doctor):
    run = build.Run(ns.create(build.application()), "volcano")
    member = automatic_group(ns, run.app)
    jobs.finish(ns, jobs.start(ns, run, annotations=member))
    assert doctor.findings() == []
    holding = {"spec": {"minResources": {"cpu": "1"}}, "status": {"phase": "Inqueue"}}
    ns.api.patch(ns.get(GROUP, member[build.GROUP_NAME]), holding)
    doctor.cure("finished-group", "holds cpu 1")


def test_a_group_is_emptied_and_not_deleted_while_executors_linger(ns, doctor):
    run = start_job(ns)
    ns.api.set_status(run.pod, phase="Failed")
    doctor.cure("finished-group", " patch ")
    assert "minResources" not in ns.get(GROUP, jobs.APP_GROUP)["spec"]


def test_a_group_that_another_workloads_pod_names_is_never_to_be_deleted(ns, doctor):
    jobs.finish(ns, start_job(ns))
    ns.create(build.pod("guest", None, {build.GROUP_NAME: jobs.APP_GROUP}))
    assert doctor.findings() == []


def test_a_waiting_job_in_a_stale_queue_is_moved(ns, doctor):
    start_job(ns, node=None, queue="other")
    doctor.cure("wrong-queue", 'in queue "other"', 'asks for "myqueue"', "resourceVersion")
    assert ns.get(GROUP, jobs.APP_GROUP)["status"]["phase"] == "Pending"


def test_a_running_job_in_a_stale_queue_is_not(ns, doctor):
    start_job(ns, queue="other")
    assert "kubectl" not in doctor.only("wrong-queue", '"other"', '"myqueue"')["fix"]


def test_a_running_group_of_the_wrong_size_is_resized_in_place(ns, doctor):
    start_job(ns, minResources={"cpu": "2", "memory": "2048m"})
    doctor.cure("wrong-size", "reserves cpu 2, memory 2048m", "needs cpu 2, memory 2816Mi")
    group = expect.one_group(ns, jobs.APP_GROUP, reserves=expect.pods(2))
    assert group["status"]["phase"] == "Running"


def test_the_operators_group_is_checked_before_its_driver_exists(ns, doctor):
    ns.create(jobs.operator_group(ns.create(build.application()), queue="myqueue"))
    doctor.cure("wrong-size", "2816Mi")


def test_a_missing_group_is_created_by_the_fix(ns, doctor):
    ns.api.delete(start_job(ns).group)
    doctor.cure("missing-group", jobs.APP_GROUP)
    expect.one_group(ns, jobs.APP_GROUP, reserves=expect.pods(2))


def test_a_missing_coscheduling_group(ns, doctor):
    scheduler = "scheduler-plugins-scheduler"
    app = ns.create(build.application(queue=None, batchScheduler=scheduler))
    jobs.start(ns, build.Run(app, scheduler, {"scheduling.x-k8s.io/pod-group": "spark-pi-pg"}))
    doctor.cure("missing-group", "spark-pi-pg")
    assert list(ns.groups(COSCHEDULING_GROUP)) == ["spark-pi-pg"]


def test_a_missing_group_of_the_users_own(ns, doctor):
    jobs.start(ns, build.Run(None, "volcano", None, {build.GROUP_NAME: "mine", **PROTECTED}))
    doctor.only("missing-group", f"PodGroup {ns.name}/mine", "create the group")


def test_min_member_that_waits_for_executors(ns, doctor):
    start_job(ns, node=None, minMember=8)
    doctor.cure("min-member", "error", "minMember is 8", "cannot start")


def test_min_member_in_sparks_template(ns, doctor):
    run = jobs.start_with_feature_step(ns, minMember=3, phase="Inqueue")
    ns.api.patch(run.pod, {"metadata": {"annotations": PROTECTED}})
    doctor.cure("min-member", run.native_group, "minMember is 3")


@pytest.mark.parametrize("fault", ["does not exist", "is not open", "is not a leaf"])
def test_unusable_queues(ns, doctor, fault):
    queue = "nowhere"
    if fault != "does not exist":
        queue = ns.queue("q", state="Closed" if fault == "is not open" else "Open")
        if fault == "is not a leaf":
            ns.queue("child", parent=queue)
    start_job(ns, build.application(queue=queue), node=None, phase="Pending")
    ns.create(build.application("denied", queue))
    findings = doctor.findings()
    assert [(each["check"], each["object"]) for each in findings] == [
        ("unusable-queue", f"PodGroup {ns.name}/{jobs.APP_GROUP}"),
        ("unusable-queue", f"SparkApplication {ns.name}/denied"),
    ]
    assert all(fault in each["message"] and queue in each["message"] for each in findings)


def test_an_unprotected_driver(ns, doctor):
    run = start_job(ns)
    ns.api.patch(run.pod, {"metadata": {"annotations": dict.fromkeys(PROTECTED)}})
    assert doctor.findings("--protect-drivers=false") == []
    doctor.cure("unprotected-driver", "spark-pi-driver")


@pytest.mark.parametrize("has_executor", [False, True])
def test_placeholders_that_are_too_small(ns, doctor, has_executor):
    app = build.application(queue=None, batchScheduler="yunikorn", executor={"memory": "2g"})
    groups = [
        {"name": f"spark-{role}", "minMember": 1, "minResource": {"cpu": "1", "memory": "1408Mi"}}
        for role in ("driver", "executor")
    ]
    run = build.Run(ns.create(app), "yunikorn")
    jobs.start(ns, run, annotations={TASK_GROUPS: json.dumps(groups)})
    if has_executor:
        member = {"yunikorn.apache.org/task-group-name": "spark-executor"}
        ns.create(run.executor(run.pod, memory="2432Mi", annotations=member))
    doctor.only("small-placeholder", '"spark-executor"', "1408Mi", "2432Mi")


def test_malformed_task_groups_keep_their_cause(ns, doctor):
    groups = [{"name": "boss", "minMember": 1, "minResource": {"memory": "lots"}}]
    jobs.start(ns, build.Run(None, "yunikorn"), annotations={TASK_GROUPS: json.dumps(groups)})
    finding = doctor.only("job-settings")
    assert all(word in finding["message"] for word in ("entry 1 (boss)", "minResource", "lots"))
    assert finding["fix"] == "correct the annotation, and submit again"


def test_a_setting_that_spark_will_refuse(ns, doctor):
    ns.create(build.application(executor={"memory": "2Gi"}))
    doctor.only("job-settings", "spec.executor.memory", "2Gi")


def test_a_warning_does_not_hide_an_error(ns, doctor):
    queue = ns.queue("q", capability={"cpu": "1"})
    ns.create(build.application(queue=queue, annotations={"spark-gang/reservation": "elastik"}))
    severities = {finding["severity"]: finding["message"] for finding in doctor.findings()}
    assert "elastik" in severities["warning"]
    assert queue in severities["error"]


def test_a_stuck_job_is_an_error_at_once(ns, doctor):
    start_job(ns, node=None, pods={"nodeSelector": {"pool": "sprak"}})
    doctor.only("waiting-job", "error", f"SparkApplication {ns.name}/spark-pi", "pool=sprak")


def test_what_has_waited_a_minute_gets_a_cause(ns, clock):
    start_job(ns, build.application("runs"))
    ns.api.set_status(start_job(ns, node=None).pod, **unschedulable("1 Insufficient cpu"))
    ns.create(build.application("ignored"))
    doctor = Doctor(ns, env=clock.env)
    assert doctor.findings() == []
    clock.run_ahead(60)
    doctor.only("waiting-job", "warning", "1 Insufficient cpu", arguments=["spark-pi"])
    doctor.only("waiting-job", "error", "has not submitted", arguments=["ignored"])


def test_pods_that_bypassed_the_webhook_are_one_finding(ns, doctor, serve):
    serve("--audit")
    run = jobs.launch(ns, build.application())
    for _ in range(3):
        ns.create(run.executor(run.pod))
    doctor.only("bypassed-webhook", "spark-pi", '"default-scheduler"', "audit mode")
    assert len(ns.api.list(POD, ns.name)) == 4
