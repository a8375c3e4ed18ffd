"""How much a group reserves."""

import pytest
from harness import build, expect, jobs
from harness.api import GROUP, QUEUE, path_of
from harness.build import Run, application
from harness.jobs import APP_GROUP
from harness.process import eventually

MODE = "spark-gang/reservation"
TEN = {"instances": 10}


@pytest.fixture
def room_for_every_row(api):
    names = {name for row in jobs.sizing_rows() for pod in row["whole"].values() for name in pod}
    node = api.create(build.node("vast", **dict.fromkeys(names, "8P")))
    yield
    api.delete(node)


def test_every_recorded_application_reserves_what_spark_requests(room_for_every_row, webhook, ns):
    # Some rows name a queue or a group of their own.
    on_volcano = {"batchScheduler": "volcano", "batchSchedulerOptions": None}
    on_volcano |= {role: {"annotations": None} for role in ("driver", "executor")}
    wrong = {}
    for row in jobs.sizing_rows():
        app = ns.create(build.merge(row["application"], {"spec": on_volcano}))
        ns.create(jobs.driver_of_row(Run(app), row))
        driver, executor = row["whole"]["driver"], row["whole"]["executor"]
        count = max(row["initialExecutors"], 1)
        total = {k: driver.get(k, 0) + count * executor.get(k, 0) for k in driver | executor}
        group = ns.get(GROUP, f"spark-{row['name']}-pg")
        if expect.reserved(group) != {k: amount for k, amount in total.items() if amount}:
            wrong[row["name"]] = group["spec"]
    assert wrong == {}


@pytest.mark.parametrize(
    ("flag", "on_queue", "on_application", "on_driver", "pods"),
    [
        ("full", None, None, None, 11),
        ("elastic", None, None, None, 2),
        ("full", "elastic", None, None, 2),
        ("elastic", "full", None, None, 11),
        ("full", "full", "elastic", None, 2),
        ("elastic", "elastic", "full", None, 11),
        ("full", "full", None, "elastic", 2),
    ],
)
def test_the_job_overrides_the_queue_which_overrides_the_flag(
    serve, ns, flag, on_queue, on_application, on_driver, pods
):
    queue = ns.queue("team", annotations={MODE: on_queue})
    serve(f"--reservation={flag}")
    driver = {"annotations": {MODE: on_driver}}
    app = application("spark-pi", queue, {MODE: on_application}, driver=driver, executor=TEN)
    jobs.launch(ns, app, **driver)
    expect.one_group(ns, APP_GROUP, queue, expect.pods(pods))


@pytest.mark.parametrize(
    ("spec", "pods"),
    [
        ({"dynamicAllocation": {"enabled": True, "minExecutors": 3, "initialExecutors": 8}}, 4),
        ({"dynamicAllocation": {"enabled": True, "minExecutors": 0}}, 2),
        ({"batchSchedulerOptions": {"resources": {"cpu": "50", "memory": "50Gi"}}}, 2),
    ],
)
def test_elastic_reserves_the_minimum_executors_and_at_least_one(serve, ns, spec, pods):
    serve("--reservation=elastic")
    jobs.launch(ns, application(executor=TEN, **spec))
    expect.one_group(ns, APP_GROUP, reserves=expect.pods(pods))


def small_queue(ns, **capability):
    return ns.queue("small", capability=capability)


def guaranteed_elsewhere(ns):
    ns.queue("greedy", guarantee={"resource": {"cpu": "994"}})
    return "myqueue"


@pytest.mark.parametrize(
    ("make_queue", "instances", "pods"),
    [
        pytest.param(lambda ns: small_queue(ns, cpu="4"), 10, 4, id="queue's cpu"),
        pytest.param(lambda ns: small_queue(ns, memory="5Gi"), 10, 3, id="queue's memory"),
        pytest.param(
            lambda ns: ns.queue("leaf", parent=small_queue(ns, cpu="5")), 10, 5, id="ancestor"
        ),
        pytest.param(lambda ns: "myqueue", 5000, 1000, id="nodes"),
        pytest.param(guaranteed_elsewhere, 10, 6, id="others' guarantees"),
    ],
)
def test_too_large_a_job_reserves_what_fits_and_is_told(serve, ns, make_queue, instances, pods):
    queue = make_queue(ns)
    serve()
    run = jobs.launch(ns, application(queue=queue, executor={"instances": instances}))
    expect.one_group(ns, APP_GROUP, queue, expect.pods(pods))
    eventually(lambda: expect.event(ns, run.app, str(instances), "executors"))


def test_a_job_that_can_never_fit_is_held_and_told_until_its_queue_is_raised(serve, ns):
    queue = small_queue(ns, cpu="1")
    serve()
    run = jobs.launch(ns, application(queue=queue, executor=TEN))
    expect.held(ns.get(GROUP, APP_GROUP))
    eventually(lambda: expect.event(ns, run.app, queue, "does not fit"))
    ns.api.patch(ns.api.get(QUEUE, queue), {"spec": {"capability": {"cpu": "11"}}})
    eventually(lambda: expect.one_group(ns, APP_GROUP, queue, expect.pods(11)))


def test_a_job_that_exactly_fits_is_not_cut(serve, ns):
    queue = small_queue(ns, cpu="11")
    webhook = serve()
    jobs.launch(ns, application(queue=queue, executor=TEN))
    webhook.settle()
    expect.one_group(ns, APP_GROUP, queue, expect.pods(11))
    assert [event for event in ns.events() if event["type"] == "Warning"] == []


def test_the_reservation_follows_the_stored_pods_when_they_are_another_size(webhook, ns):
    mesh = [build.container("mesh", "500m", "100Mi")]
    run = jobs.launch(ns, application(executor={"instances": 3}), sidecars=mesh)
    eventually(lambda: expect.one_group(ns, APP_GROUP, reserves=expect.size("4.5", "5732Mi")))
    ns.create(run.executor(run.pod, memory="2000Mi"))
    eventually(lambda: expect.one_group(ns, APP_GROUP, reserves=expect.size("4.5", "7508Mi")))


def test_a_pods_size_is_what_the_scheduler_counts(webhook, ns):
    init = [
        build.container("proxy", "250m", "100Mi", restartPolicy="Always"),
        build.container("fetch", "3", "10Mi"),
    ]
    alone = jobs.plain_run(annotations={"spark-gang/executors": "0"})
    run = jobs.start(ns, alone, initContainers=init)
    whole = expect.size("3.25", "1508Mi")
    eventually(lambda: expect.one_group(ns, run.native_group, reserves=whole))


def test_executors_of_another_resource_profile_join_but_are_not_counted(webhook, ns):
    run = jobs.launch(ns, application())
    profile = {"spark-exec-resourceprofile-id": "1"}
    expect.member(ns.create(run.executor(run.pod, cpu="8", labels=profile)), APP_GROUP)
    webhook.settle()
    expect.one_group(ns, APP_GROUP, reserves=expect.pods(2))


def test_a_size_that_cannot_be_parsed_denies_nothing(webhook, ns):
    run = jobs.launch(ns, application(executor={"memory": "2Gi"}))
    expect.member(run.pod, APP_GROUP)
    eventually(lambda: expect.one_group(ns, APP_GROUP))
    eventually(lambda: expect.event(ns, run.app, "2Gi"))


def test_an_executor_that_is_resized_in_place_is_not_multiplied(webhook, ns):
    run = jobs.launch(ns, application(executor=TEN))
    ns.api.bind(run.pod, "big")
    executor = ns.create(run.executor(run.pod))
    ns.api.bind(executor, "big")
    larger = build.container("spark-kubernetes-executor", memory="9Gi")
    path = path_of(executor) + "/resize"
    change = {"spec": {"containers": [{key: larger[key] for key in ("name", "resources")}]}}
    ns.api.request("PATCH", path, change, "application/strategic-merge-patch+json")
    webhook.settle()
    expect.one_group(ns, APP_GROUP, reserves=expect.pods(11))


@pytest.mark.parametrize("master", ["local[4]", "spark://standalone:7077"])
def test_a_job_with_no_executor_pods_reserves_its_driver(webhook, ns, master):
    conf = {"spark.kubernetes.scheduler.name": "volcano", "spark.master": master}
    run = jobs.start(ns, Run(ns.create(build.apache_application(conf=conf)), "volcano"))
    eventually(lambda: expect.one_group(ns, run.native_group, "default", expect.pods(1)))
