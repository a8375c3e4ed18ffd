"""A job that is over or broken holds no room, and its owner is told why."""

import pytest
from harness import build, expect, jobs
from harness.api import APPLICATION, EVENT, GROUP
from harness.build import application
from harness.kueue import minutes_ago
from harness.process import eventually
from harness.saved import container_waits, unschedulable
from test_application_warnings import store
from test_chart import refusal
from test_doctor_support import Doctor
from test_line import group_of, launch, listed, until_it_reserves
from test_quotas import LIMIT_RANGE, set_quota
from test_settings import LARGE, gang

SIDECARS = [build.container(name, "100m", "64Mi") for name in ("proxy", "setup")]


@pytest.fixture
def queue(ns):
    """It fits one job of four pods, and a further driver."""
    return ns.queue("team", capability={"cpu": "5"}, annotations={"spark-gang/max-wait": "1h"})


def start_first(ns, queue, **driver):
    run = launch(ns, "first", queue, 3, **driver)
    ns.api.set_status(eventually(lambda: group_of(ns, "first")), phase="Inqueue")
    jobs.set_state(ns, run.app, "RUNNING")
    return run


def states(**by_name):
    return [{"name": name, "image": build.IMAGE, "state": s} for name, s in by_name.items()]


@pytest.mark.parametrize("exit_code", [0, 1])
def test_a_sidecar_keeps_no_reservation_once_spark_has_exited(webhook, ns, exit_code):
    run = jobs.start(
        ns, jobs.plain_run(annotations=jobs.hints(3)), sidecars=SIDECARS, nodeName="big"
    )
    running = {name: {"running": {}} for name in ("proxy", "setup", "spark-kubernetes-driver")}
    ns.api.set_status(run.pod, phase="Running", containerStatuses=states(**running))
    eventually(lambda: expect.reserved(ns.get(GROUP, run.native_group)))

    running["setup"] = {"terminated": {"exitCode": exit_code}}
    ns.api.set_status(run.pod, containerStatuses=states(**running))
    webhook.settle()
    assert expect.reserved(ns.get(GROUP, run.native_group))

    spark_ended = running | {"spark-kubernetes-driver": {"terminated": {"exitCode": exit_code}}}
    ns.api.set_status(run.pod, containerStatuses=states(**spark_ended))
    eventually(lambda: not expect.reserved(ns.get(GROUP, run.native_group)))
    name = run.pod["metadata"]["name"]
    assert any(
        name in each["message"] and "Spark has exited" in each["message"]
        for each in Doctor(ns).findings()
    )
    assert name not in listed(ns)


def fails_to_mount(ns, pod, message):
    about = {"kind": "Pod", **{k: pod["metadata"][k] for k in ("namespace", "name", "uid")}}
    times = {"firstTimestamp": minutes_ago(1), "lastTimestamp": minutes_ago(0)}
    said = {"reason": "FailedMount", "type": "Warning", "message": message, **times}
    ns.create(build.resource(EVENT, "mount", involvedObject=about, **said))


def waits(reason, message):
    return lambda ns, pod: ns.api.set_status(pod, **container_waits(reason, message))


def lacks(what):
    message = f'MountVolume.SetUp failed for volume "data" : {what} not found'
    return lambda ns, pod: fails_to_mount(ns, pod, message)


def lacks_claim(ns, pod):
    message = '0/1 nodes are available: persistentvolumeclaim "dtaa" not found. preemption: 0/1'
    ns.api.set_status(pod, **unschedulable(message))


BOUND = {"nodeName": "big"}


@pytest.mark.parametrize(
    ("driver", "breaks", "cause", "culprit"),
    [
        ({}, lacks_claim, "cannot-start", '"dtaa"'),
        ({"nodeSelector": {"pool": "sprak"}}, lambda *_: None, "node-selector", "sprak"),
        (BOUND, waits("ImagePullBackOff", "sprak:4"), "cannot-start", "sprak:4"),
        (BOUND, waits("CreateContainerConfigError", 'secret "s3"'), "cannot-start", '"s3"'),
        (BOUND, lacks('secret "s3"'), "cannot-start", 'secret "s3"'),
        (BOUND, lacks('configmap "hive"'), "cannot-start", 'configmap "hive"'),
    ],
    ids=["claim", "selector", "image", "variable", "secret", "config map"],
)
def test_a_driver_that_cannot_start_keeps_no_job_out(
    serve, ns, clock, queue, driver, breaks, cause, culprit
):
    webhook = serve(env=clock.env)
    breaks(ns, start_first(ns, queue, **driver).pod)
    webhook.settle()
    launch(ns, "healthy", queue, 3)
    clock.run_ahead(15)
    until_it_reserves(ns, "healthy", queue, 4)
    eventually(lambda: expect.reserved(group_of(ns, "first")).get("cpu", 0) <= 1)
    first = listed(ns)["first"]
    assert first["cause"] == cause and culprit in first["reason"], first
    assert "add a node" not in first["fix"]


def test_a_driver_that_is_only_slow_keeps_its_room(serve, ns, clock, queue):
    webhook = serve(env=clock.env)
    pod = start_first(ns, queue, **BOUND).pod
    waits("ContainerCreating", None)(ns, pod)
    fails_to_mount(ns, pod, 'configmap "spark-drv-1-conf-map" not found')
    webhook.settle()
    launch(ns, "next", queue, 3)
    clock.run_ahead(300)
    eventually(lambda: "Waiting" in [event["reason"] for event in ns.events()])
    webhook.settle()
    expect.held(group_of(ns, "next"))
    expect.group_is(group_of(ns, "first"), queue, expect.pods(4))


def needs_cpu_limits(ns):
    set_quota(ns, {"limits.cpu": "100"})


def allows_2_gibibytes(ns):
    limits = [{"type": "Container", "max": {"memory": "2Gi"}}]
    ns.create(build.resource(LIMIT_RANGE, "small", spec={"limits": limits}))


@pytest.mark.parametrize(
    ("restrict", "culprit"),
    [(needs_cpu_limits, "limits.cpu"), (allows_2_gibibytes, 'LimitRange "small"')],
)
def test_a_job_whose_executors_are_refused_is_told_so_and_keeps_no_job_out(
    webhook, ns, queue, restrict, culprit
):
    def start(name, **executor):
        spec = {"driver": {"coreLimit": "1"}, "executor": {"instances": 3, **executor}}
        warning = store(ns, application(name, queue, **spec))
        run = build.Run(ns.get(APPLICATION, name))
        driver = run.driver(**(BOUND if name == "first" else {}))
        driver["spec"]["containers"][0]["resources"]["limits"]["cpu"] = "1"
        run.pod = ns.create(driver)
        return run, warning

    restrict(ns)
    webhook.settle()
    run, warning = start("first", memory="4g")
    assert "executors cannot be created" in warning and culprit in warning
    ns.api.set_status(group_of(ns, "first"), phase="Running", running=1)
    ns.api.set_status(run.pod, phase="Running")
    assert "forbidden" in refusal(ns, run.executor(run.pod, memory="4505Mi"))
    webhook.settle()

    assert start("healthy", coreLimit="1")[1] == ""
    until_it_reserves(ns, "healthy", queue, 4)
    first = listed(ns)["first"]
    assert (first["state"], first["cause"]) == ("Stuck", "executors-refused")
    assert culprit in first["reason"]


@pytest.mark.parametrize("is_bound", [False, True])
def test_settings_that_come_late_still_size_the_job(serve, ns, clock, is_bound):
    serve(env=clock.env)
    run = jobs.plain_run()
    submission = jobs.Submission(ns, run, LARGE)
    clock.run_ahead(7)
    eventually(lambda: expect.group_is(ns.get(GROUP, run.native_group), reserves=gang(1)))
    if is_bound:
        ns.api.bind(run.pod, "big")
    submission.store_config_maps()
    whole = gang(3, {"cpu": "2", "memory": "4505Mi"})
    eventually(lambda: expect.group_is(ns.get(GROUP, run.native_group), reserves=whole))


@pytest.mark.parametrize(
    ("scheduler", "milliseconds", "warns_of"),
    [("volcano", None, "5m"), ("volcano", 120000, "2m"), ("volcano", 0, None), (None, None, None)],
)
def test_an_operator_that_gives_up_on_a_waiting_driver_is_a_warning(
    webhook, ns, scheduler, milliseconds, warns_of
):
    app = build.apache_application(conf={"spark.kubernetes.scheduler.name": scheduler})
    limit = {"applicationTimeoutConfig": {"driverStartTimeoutMillis": milliseconds}}
    warning = store(ns, build.merge(app, {"spec": {"applicationTolerations": limit}}))
    if warns_of:
        assert f"waits in line for {warns_of}" in warning and "driverStartTimeoutMillis" in warning
    else:
        assert warning == ""
