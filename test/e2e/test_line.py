"""Who waits, who starts with less, and who gives up room.

The tests play Volcano's enqueue action. test/scenarios has the same against the real one.
"""

import pytest
from harness import build, expect, jobs
from harness.api import COSCHEDULING_GROUP, GROUP, QUEUE, RESOURCE_QUOTA, ApiError
from harness.build import application
from harness.process import eventually
from harness.status import Status
from test_doctor_support import Doctor

MAX_WAIT = "spark-gang/max-wait"
REFUSAL = {"phase": "Pending", "conditions": [{"type": "Unschedulable", "status": "True"}]}


def group_of(ns, name):
    return ns.get(GROUP, f"spark-{name}-pg")


def launch(ns, name, queue, executors, annotations=None, **driver):
    app = application(name, queue, annotations, executor={"instances": executors})
    return jobs.launch(ns, app, **driver)


def start_running(ns, name, queue, executors, has=None, **details):
    """A job that runs with all its executors, unless it `has` fewer."""
    run = launch(ns, name, queue, executors, nodeName="big", **details)
    ns.api.set_status(run.pod, phase="Running")
    has = executors if has is None else has
    for _ in range(has):
        ns.api.set_status(ns.create(run.executor(run.pod, nodeName="big")), phase="Running")
    ns.api.set_status(group_of(ns, name), phase="Running", running=has + 1)
    return run


def until_it_reserves(ns, name, queue, pods):
    return eventually(lambda: expect.group_is(group_of(ns, name), queue, expect.pods(pods)))


def listed(ns):
    return Status(f"--kubeconfig={ns.cluster.kubeconfig}", "-n", ns.name).jobs()


def enqueue(ns, free_cpu):
    """One scheduling cycle. Returns the cpu that each enqueued group reserves."""
    groups = ns.groups()
    cpu = {name: expect.reserved(group).get("cpu", 0) for name, group in groups.items()}
    taken = {n: cpu[n] for n, g in groups.items() if g.get("status", {}).get("phase") == "Inqueue"}
    for name in sorted(groups.keys() - taken.keys()):
        fits = sum(taken.values()) + cpu[name] <= free_cpu
        version = {"resourceVersion": groups[name]["metadata"]["resourceVersion"]}
        status = {"phase": "Inqueue"} if fits else REFUSAL
        try:
            ns.api.patch(groups[name], {"metadata": version, "status": status})
        except ApiError as error:
            assert error.code == 409
            continue
        if fits:
            taken[name] = cpu[name]
    return taken


def until_enqueued(ns, free_cpu):
    return eventually(lambda: enqueue(ns, free_cpu), 60)


def reductions(ns):
    return sorted(e["message"] for e in ns.events() if e["reason"] == "ReservationReduced")


def test_after_max_wait_the_first_in_line_takes_what_is_left_and_the_next_waits(serve, ns, clock):
    queue = ns.queue("team", capability={"cpu": "10"})
    serve("--max-wait=10m", env=clock.env, register=False)
    webhook = serve("--max-wait=10m", env=clock.env)
    holder = start_running(ns, "a", queue, 1)
    webhook.settle()
    first, _ = (launch(ns, name, queue, 8) for name in "bc")
    webhook.settle()
    for name in "bc":
        expect.held(group_of(ns, name))

    clock.run_ahead(600)
    until_it_reserves(ns, "b", queue, 8)
    eventually(lambda: expect.event(ns, first.app, "starts with what fits", "7 of 8"))
    webhook.settle()
    expect.held(group_of(ns, "c"))
    assert len(reductions(ns)) == 1

    jobs.finish(ns, holder)
    webhook.settle()
    expect.held(group_of(ns, "c"))
    jobs.finish(ns, first)
    until_it_reserves(ns, "c", queue, 9)


def test_a_job_that_fits_whole_passes_one_of_equal_priority(webhook, ns):
    queue = ns.queue("team", capability={"cpu": "6"}, annotations={MAX_WAIT: "1h"})
    start_running(ns, "a", queue, 2)
    webhook.settle()
    launch(ns, "b", queue, 4)
    launch(ns, "c", queue, 2)
    until_it_reserves(ns, "c", queue, 3)
    expect.held(group_of(ns, "b"))


@pytest.mark.parametrize(
    ("flag", "on_queue", "on_application", "on_driver"),
    [
        ("10m", None, None, None),
        ("1s", "10m", None, None),
        ("0", "1s", "10m", None),
        ("1h", "1h", None, "10m"),
    ],
)
def test_the_jobs_max_wait_overrides_the_queues_which_overrides_the_flag(
    serve, ns, clock, flag, on_queue, on_application, on_driver
):
    queue = ns.queue("team", capability={"cpu": "5"}, annotations={MAX_WAIT: on_queue})
    webhook = serve(f"--max-wait={flag}", env=clock.env)
    start_running(ns, "a", queue, 1)
    webhook.settle()
    driver = {"annotations": {MAX_WAIT: on_driver}}
    app = application("b", queue, {MAX_WAIT: on_application}, driver=driver)
    jobs.launch(ns, build.merge(app, {"spec": {"executor": {"instances": 4}}}), **driver)
    clock.run_ahead(500)
    eventually(lambda: "Waiting" in [event["reason"] for event in ns.events()])
    webhook.settle()
    expect.held(group_of(ns, "b"))
    clock.run_ahead(600)
    until_it_reserves(ns, "b", queue, 3)


def test_a_max_wait_that_cannot_be_read_is_reported_and_denies_nothing(webhook, ns):
    run = launch(ns, "a", "myqueue", 1, {MAX_WAIT: "soon"})
    until_it_reserves(ns, "a", "myqueue", 2)
    eventually(lambda: expect.event(ns, run.app, MAX_WAIT, "soon"))


def test_the_job_that_is_shown_as_first_takes_the_free_room(serve, ns, clock, urgent):
    queue = ns.queue("team", capability={"cpu": "6"}, annotations={MAX_WAIT: "10m"})
    webhook = serve(env=clock.env)
    start_running(ns, "holder", queue, 2, priorityClassName=urgent)
    webhook.settle()
    launch(ns, "older", queue, 4)
    launch(ns, "urgent", queue, 4, priorityClassName=urgent)
    webhook.settle()
    line = {name: (job.get("place"), job.get("cause")) for name, job in listed(ns).items()}
    assert line == {"holder": (None, None), "urgent": (1, "queue-full"), "older": (2, "priority")}

    clock.run_ahead(600)
    until_it_reserves(ns, "urgent", queue, 3)
    webhook.settle()
    expect.held(group_of(ns, "older"))


def test_a_running_job_gives_way_to_one_of_higher_priority(webhook, ns, urgent):
    queue = ns.queue("team", capability={"cpu": "6"})
    low = start_running(ns, "low", queue, 5)
    webhook.settle()
    launch(ns, "high", queue, 2, priorityClassName=urgent)
    until_it_reserves(ns, "high", queue, 3)
    until_it_reserves(ns, "low", queue, 3)
    eventually(lambda: expect.event(ns, low.app, "higher priority", "2 of 5"))


def test_two_replicas_lend_once_write_nothing_at_rest_and_restore_nothing(serve, ns):
    parent = ns.queue("both", capability={"cpu": "14"})
    a, b = (ns.queue(name, parent=parent, deserved={"cpu": "7"}) for name in "ab")
    serve(register=False)
    webhook = serve()
    borrower = start_running(ns, "a", a, 11)
    webhook.settle()
    expect.group_is(group_of(ns, "a"), a, expect.pods(12))

    owed = launch(ns, "b", b, 6)
    until_it_reserves(ns, "b", b, 7)
    lent = until_it_reserves(ns, "a", a, 7)
    assert lent["metadata"]["annotations"]["spark-gang/reduced-for"] == "others"
    eventually(lambda: expect.event(ns, borrower.app, f'queue "{b}", which is owed'))
    ns.api.bind(owed.pod, "big")
    ns.api.set_status(group_of(ns, "b"), phase="Running", running=7)
    webhook.settle()

    at_rest, mark = ns.groups(), ns.cluster.audit_mark()
    serve(register=False)  # A new replica decides every job afresh.
    webhook.settle()
    assert [write for write in webhook.writes(mark, ns.name) if "podgroups" in write] == []
    assert ns.groups() == at_rest

    jobs.finish(ns, owed)
    webhook.settle()
    assert ns.groups() == {"spark-a-pg": lent}
    told = [e["reason"] for e in ns.events() if e["involvedObject"]["name"] == "a"]
    assert told == ["ReservationLent"]


def test_a_job_gives_up_room_that_it_leaves_unused_while_another_waits(serve, ns):
    queue = ns.queue("team", capability={"cpu": "10"})
    webhook = serve("--max-wait=1s")
    shrunk = start_running(ns, "a", queue, 8, has=2)
    webhook.settle()
    expect.group_is(group_of(ns, "a"), queue, expect.pods(9))

    launch(ns, "b", queue, 6)
    until_it_reserves(ns, "a", queue, 3)
    until_it_reserves(ns, "b", queue, 7)
    eventually(lambda: expect.event(ns, shrunk.app, "unused"))


def test_with_no_replica_running_the_commands_say_who_holds_the_job(serve, ns, clock):
    queue = ns.queue("team", capability={"cpu": "2"})
    webhook = serve()
    holder = start_running(ns, "holder", queue, 1)
    webhook.settle()
    launch(ns, "held", queue, 1)
    webhook.settle()
    webhook.stop()
    webhook.chart.unregister()
    jobs.finish(ns, holder)
    ns.api.delete(group_of(ns, "holder"))

    job = listed(ns)["held"]
    assert (job["state"], job["cause"]) == ("Waiting", "not-let-go")
    assert "spark-gang has not let it go" in job["reason"]
    clock.run_ahead(60)
    Doctor(ns, env=clock.env).only("waiting-job", "error", job["reason"], "hand-back")

    webhook.start()
    until_it_reserves(ns, "held", queue, 2)


def test_all_agree_on_a_wait_behind_a_job_in_one_of_volcanos_own_groups(serve, ns, clock):
    queue = ns.queue("team", capability={"cpu": "3"})
    automatic = "podgroup-0b5d6a3e-6f0c-4c58-9d0e-1f2a3b4c5d6e"
    ns.create(build.group(automatic, queue=queue, minResources={"cpu": "1"}, phase="Running"))
    holder = jobs.start(ns, jobs.plain_run(queue, {build.GROUP_NAME: automatic}), nodeName="big")
    for pod in (holder.pod, ns.create(holder.executor(holder.pod, nodeName="big"))):
        ns.api.set_status(pod, phase="Running")
    ns.api.set_status(ns.api.get(QUEUE, queue), allocated={"cpu": "2", "memory": "2816Mi"})
    webhook = serve(env=clock.env)
    webhook.settle()
    run = launch(ns, "next", queue, 1)
    clock.run_ahead(120)

    event = eventually(lambda: expect.event(ns, run.app, "has 1 of its 3 cpu free"))
    job = listed(ns)["next"]
    assert (job["state"], job["cause"], event["type"]) == ("Waiting", "queue-full", "Normal")
    assert job["reason"] in event["message"]
    eventually(lambda: webhook.metric("queue_jobs_waiting", queue=queue) == 1)
    assert webhook.metric("queue_jobs_stuck", queue=queue) == 0


def test_two_replicas_lower_only_the_oldest_refused_job_and_report_it_once(serve, ns):
    serve("--max-wait=1h", register=False)
    webhook = serve("--max-wait=1h")
    runs = [launch(ns, name, "myqueue", 16) for name in "ab"]

    assert until_enqueued(ns, 10) == {"spark-a-pg": 2}
    eventually(lambda: expect.event(ns, runs[0].app, "refused", "1 of 16"))
    webhook.settle()
    assert len(reductions(ns)) == 1
    expect.group_is(group_of(ns, "b"), reserves=expect.pods(17))

    jobs.finish(ns, runs[0])
    eventually(lambda: list(ns.groups()) == ["spark-b-pg"])
    assert until_enqueued(ns, 10) == {"spark-b-pg": 2}


def test_a_job_that_is_refused_even_one_executor_reserves_nothing(webhook, ns):
    launch(ns, "a", "myqueue", 16)
    assert until_enqueued(ns, 1) == {"spark-a-pg": 0}
    expect.group_is(group_of(ns, "a"), reserves={})
    eventually(lambda: len(reductions(ns)) == 2)
    assert all(any(f" {n} of 16" in text for text in reductions(ns)) for n in (1, 0))


def test_a_quota_for_other_pods_matters_only_once_volcano_refuses_the_job(webhook, ns):
    """Volcano's resourcequota plugin, where it is on, knows no scopes."""
    spec = {"hard": {"cpu": "3"}, "scopes": ["Terminating"]}
    quota = ns.create(build.resource(RESOURCE_QUOTA, "team", spec=spec))
    ns.api.set_status(quota, hard={"cpu": "3"}, used={"cpu": "0"})
    webhook.settle()
    run = launch(ns, "a", "myqueue", 5)
    webhook.settle()
    expect.group_is(group_of(ns, "a"), reserves=expect.pods(6))
    assert ns.events() == []

    ns.api.set_status(group_of(ns, "a"), **REFUSAL)
    eventually(lambda: expect.event(ns, run.app, "refused", 'ResourceQuota "team"', "1 of 5"))


def test_a_job_that_exactly_fits_its_quota_starts_while_jobs_run_elsewhere(webhook, ns):
    elsewhere = build.group("busy", phase="Running", queue="other")
    elsewhere = ns.api.create(build.merge(elsewhere, {"metadata": {"namespace": "default"}}))
    try:
        run = jobs.start(ns, jobs.plain_run(annotations=jobs.hints(3)))
        eventually(lambda: expect.one_group(ns, run.native_group, reserves=expect.pods(4)))
        quota = ns.create(build.resource(RESOURCE_QUOTA, "team", spec={"hard": {"cpu": "4"}}))
        ns.api.set_status(quota, hard={"cpu": "4"}, used={"cpu": "1"})
        assert until_enqueued(ns, 3) == {run.native_group: 2}
        eventually(lambda: expect.event(ns, run.pod, 'ResourceQuota "team"', "1 of 3"))
    finally:
        ns.api.delete(elsewhere)
        ns.api.delete_all(RESOURCE_QUOTA, ns.name)


def test_a_waiting_jobs_reservation_does_not_grow_with_a_new_node(webhook, ns):
    jobs.launch(ns, application(executor={"instances": 1500}))
    expect.one_group(ns, jobs.APP_GROUP, reserves=expect.pods(1000))
    node = ns.api.create(build.node(f"more-{ns.name}"))
    try:
        larger = application("larger", executor={"instances": 1500})
        probe = build.Run(ns.create(larger)).driver()
        eventually(lambda: not webhook.review(ns.place(probe), dryRun=True).get("warnings"))
        ns.api.patch(ns.get(GROUP, jobs.APP_GROUP), {"status": {"phase": "Pending"}})
        webhook.settle()
        expect.one_group(ns, jobs.APP_GROUP, reserves=expect.pods(1000))
    finally:
        ns.api.delete(node)


@pytest.mark.parametrize("launcher", ["operator", "spark-submit"])
def test_a_gated_driver_reserves_nothing_until_it_is_let_go(webhook, ns, launcher):
    gates = [{"name": "example.com/approval"}]
    if launcher == "operator":
        run, name = jobs.launch(ns, application(), schedulingGates=gates), jobs.APP_GROUP
    else:
        run = jobs.start(ns, jobs.plain_run(annotations=jobs.hints(1)), schedulingGates=gates)
        name = run.native_group
    eventually(lambda: expect.event(ns, run.app or run.pod, "example.com/approval"))
    expect.held(ns.api.set_status(ns.get(GROUP, name), phase="Inqueue"), "gate")

    ns.api.patch(run.pod, {"spec": {"schedulingGates": None}})
    group = eventually(lambda: expect.one_group(ns, name, reserves=expect.pods(2)))
    assert group["status"]["phase"] == "Pending"


def coscheduled(ns):
    app = application(queue=None, batchScheduler="scheduler-plugins-scheduler")
    return jobs.launch(ns, app)


def coscheduling_reserves(ns):
    return expect.reserved(ns.get(COSCHEDULING_GROUP, "spark-pi-pg"))


def test_coscheduling_stops_checking_for_room_once_the_job_runs(webhook, ns):
    run = coscheduled(ns)
    assert coscheduling_reserves(ns) == expect.pods(2)
    ns.api.bind(run.pod, "big")
    eventually(lambda: coscheduling_reserves(ns) == {})
    webhook.settle()
    assert ns.events() == []


def test_coscheduling_checks_for_nothing_if_refused_while_no_job_is_in_its_way(webhook, ns):
    run = coscheduled(ns)
    refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    ns.api.set_status(run.pod, conditions=[refusal])
    eventually(lambda: coscheduling_reserves(ns) == {})
