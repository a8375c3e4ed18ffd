"""The ways to launch Spark other than a plain Kubeflow application."""

import uuid

import pytest
from harness import build, expect, jobs
from harness.api import Kind
from harness.build import GROUP_NAME, QUEUE_NAME, Run, application
from harness.process import eventually


def test_a_plain_submit_gets_one_group_that_its_driver_owns(webhook, ns):
    run = jobs.start(ns, jobs.plain_run(annotations=jobs.hints(3, "2", "4Gi")))
    reserves = expect.size(7, "13696Mi")
    eventually(lambda: expect.one_group(ns, run.native_group, "myqueue", reserves, run.pod))
    expect.member(run.pod, run.native_group)
    expect.member(ns.create(run.executor(run.pod, cpu="2", memory="4Gi")), run.native_group)
    jobs.finish(ns, run)
    eventually(lambda: not ns.groups())


def test_a_hint_that_cannot_be_parsed_is_reported_and_the_job_still_runs(webhook, ns):
    run = jobs.start(ns, jobs.plain_run(annotations=jobs.hints(2, memory="lots")))
    eventually(lambda: expect.one_group(ns, run.native_group))
    eventually(lambda: expect.event(ns, run.pod, "spark-gang/executor-memory", "lots"))


def test_a_plain_submit_takes_its_namespaces_queue_and_its_drivers_priority(serve, ns):
    ns.api.patch(ns.object, {"metadata": {"annotations": {QUEUE_NAME: "other"}}})
    ns.api.apply(build.resource(Kind("scheduling.k8s.io/v1", "PriorityClass"), "urgent", value=9))
    serve()
    run = jobs.start(ns, jobs.plain_run(queue=None), priorityClassName="urgent")
    group = eventually(lambda: expect.one_group(ns, run.native_group, "other"))
    assert group["spec"]["priorityClassName"] == "urgent"


@pytest.mark.parametrize("feature_step", [False, True])
def test_client_mode_without_a_driver_pod_gets_one_ownerless_group(serve, ns, feature_step):
    serve("--orphan-age=1s")
    run = jobs.plain_run(annotations={"spark-gang/executors": "3"})
    if feature_step:
        run.annotations[GROUP_NAME] = run.native_group
    executors = [ns.create(run.executor()) for _ in range(3)]
    group = eventually(lambda: expect.one_group(ns, run.native_group, reserves=expect.pods(3)))
    assert "ownerReferences" not in group["metadata"]
    for executor in executors:
        expect.member(executor, run.native_group)
        ns.api.delete(executor)
    eventually(lambda: not ns.groups())


def test_a_notebook_pod_owns_its_executors_group_but_is_not_counted(webhook, ns):
    notebook = ns.create(build.pod("notebook"))
    run = jobs.plain_run(annotations=jobs.hints(3))
    expect.member(ns.create(run.executor(notebook)), run.native_group)
    eventually(lambda: expect.one_group(ns, run.native_group, "myqueue", expect.pods(3), notebook))
    ns.api.delete_all(Kind.of(notebook), ns.name)
    eventually(lambda: not ns.groups())


@pytest.mark.parametrize("feature_step", [False, True])
def test_executors_join_the_group_of_any_pod_that_owns_them(webhook, ns, feature_step):
    theirs = ns.create(build.group("volcano-job", queue="other"))
    server = ns.create(
        build.pod("connect-server", None, {GROUP_NAME: "volcano-job"}, schedulerName="volcano")
    )
    run = jobs.feature_step_run() if feature_step else jobs.plain_run()
    expect.member(ns.create(run.executor(server)), "volcano-job")
    webhook.settle()
    assert ns.groups() == {"volcano-job": theirs}


@pytest.mark.parametrize("driver_scheduler", ["volcano", "default-scheduler"])
def test_apaches_application_is_sized_from_its_conf(webhook, ns, driver_scheduler):
    conf = {
        "spark.kubernetes.driver.scheduler.name": driver_scheduler,
        "spark.kubernetes.executor.scheduler.name": "volcano",
        f"spark.kubernetes.driver.annotation.{QUEUE_NAME}": "myqueue",
        f"spark.kubernetes.executor.annotation.{QUEUE_NAME}": "myqueue",
        "spark.executor.instances": "3",
        "spark.executor.memory": "2g",
    }
    namesake = ns.create(application(queue="other"))
    run = Run(ns.create(build.apache_application(namesake["metadata"]["name"], conf)), "volcano")
    run.annotations[QUEUE_NAME] = "myqueue"
    jobs.start(ns, run, schedulerName=driver_scheduler)
    assert run.pod["spec"]["schedulerName"] == driver_scheduler
    if driver_scheduler == "volcano":
        reserves = expect.size(4, "8704Mi")
        eventually(lambda: expect.one_group(ns, run.native_group, reserves=reserves))
    else:
        reserves = expect.size(3, "7296Mi")
    expect.member(ns.create(run.executor(run.pod, memory="2432Mi")), run.native_group)
    eventually(lambda: expect.one_group(ns, run.native_group, reserves=reserves))
    jobs.finish(ns, run)
    eventually(lambda: not ns.groups())


@pytest.mark.parametrize("end", ["finishes", "is deleted"])
def test_the_group_goes_with_a_driver_on_another_scheduler_that_outlived_its_executors(
    webhook, ns, end
):
    run = jobs.start(ns, jobs.plain_run(), schedulerName="default-scheduler")
    executor = ns.create(run.executor(run.pod))
    eventually(lambda: expect.one_group(ns, run.native_group, owner=run.pod))
    ns.api.delete(executor)
    webhook.settle()
    if end == "finishes":
        jobs.finish(ns, run)
    else:
        ns.api.delete(run.pod)
    eventually(lambda: not ns.groups())


def test_an_application_that_only_sets_scheduler_name_gets_one_sized_group(webhook, ns):
    role = {"schedulerName": "volcano", "annotations": {QUEUE_NAME: "myqueue"}}
    app = ns.create(application(queue=None, batchScheduler=None, driver=role, executor=role))
    run = jobs.start(ns, Run(app, "volcano", annotations=role["annotations"]))
    name = run.pod["metadata"]["annotations"][GROUP_NAME]
    eventually(lambda: expect.one_group(ns, name, "myqueue", expect.pods(2)))
    expect.member(ns.create(run.executor(run.pod)), name)


def in_automatic_group(ns, pod, queue="default"):
    """What Volcano's controller does with a stored pod that names no group."""
    group = ns.create(build.group(f"podgroup-{pod['metadata']['uid']}", queue=queue))
    name = group["metadata"]["name"]
    return ns.api.patch(pod, {"metadata": {"annotations": {GROUP_NAME: name}}}), name


def test_executors_of_a_server_in_an_automatic_group_get_the_queue_they_ask_for(webhook, ns):
    marks = ({"spark-role": "connect-server"}, {QUEUE_NAME: "other"})
    server = ns.create(build.pod("server", *marks, schedulerName="volcano"))
    server, _ = in_automatic_group(ns, server, "other")
    run = jobs.plain_run(annotations=jobs.hints(3, "2"))
    expect.member(ns.create(run.executor(server, cpu="2")), run.native_group)
    reserves = expect.size(6, "4224Mi")
    eventually(lambda: expect.group_is(ns.groups()[run.native_group], "myqueue", reserves, server))


@pytest.mark.parametrize("queue", [None, "default", "myqueue"])
def test_executors_leave_their_drivers_automatic_group_only_for_another_queue(serve, ns, queue):
    run = jobs.start(ns, Run(None, "volcano"))
    driver, automatic = in_automatic_group(ns, run.pod)
    serve()
    executor = ns.create(run.executor(driver, annotations={QUEUE_NAME: queue}))
    if queue == "myqueue":
        expect.member(executor, run.native_group)
        eventually(lambda: expect.group_is(ns.groups()[run.native_group], "myqueue"))
    else:
        expect.member(executor, automatic)


@pytest.mark.parametrize("kind", ["StatefulSet", "ReplicaSet"])
def test_executors_that_their_driver_does_not_own_still_join_it(webhook, ns, kind):
    ns.create(build.group("team", queue="other"))
    run = jobs.start(ns, Run(None, "volcano"), annotations={GROUP_NAME: "team"})
    allocator = {"apiVersion": "apps/v1", "kind": kind, "name": "executors", "controller": True}
    owners = [{**allocator, "uid": str(uuid.uuid4())}]
    executor = build.merge(run.executor(), {"metadata": {"ownerReferences": owners}})
    expect.member(ns.create(executor), "team")
    webhook.settle()
    assert list(ns.groups()) == ["team"]


def test_a_group_takes_from_its_driver_what_volcanos_own_would(webhook, ns):
    carried = {"volcano.sh/cooldown-time": "600s", "volcano.sh/jdb-min-available": "2"}
    topology = {
        "volcano.sh/network-topology-mode": "soft",
        "volcano.sh/network-topology-highest-tier": "2",
    }
    run = jobs.start(ns, jobs.plain_run(), annotations=carried | topology)
    group = eventually(lambda: expect.one_group(ns, run.native_group))
    assert group["spec"]["networkTopology"] == {"mode": "soft", "highestTierAllowed": 2}
    annotations = group["metadata"]["annotations"].items()
    assert {key: value for key, value in annotations if key.startswith("volcano.sh/")} == carried
    assert run.pod["metadata"]["annotations"]["volcano.sh/preemptable"] == "false"
