"""A refused group asks for less, if no other job's end would help it.

The tests play Volcano's enqueue action. test/scenarios has the same against the real one.
"""

import pytest
from harness import build, expect, jobs
from harness.api import COSCHEDULING_GROUP, GROUP, ApiError, Kind
from harness.build import application
from harness.process import eventually

QUOTA = Kind("v1", "ResourceQuota")
REFUSAL = {"phase": "Pending", "conditions": [{"type": "Unschedulable", "status": "True"}]}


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


def test_two_replicas_step_the_oldest_job_down_alone_and_report_each_step_once(serve, ns):
    serve(register=False)
    webhook = serve()
    runs = [jobs.launch(ns, application(name, executor={"instances": 16})) for name in "ab"]

    assert until_enqueued(ns, 10) == {"spark-a-pg": 10}
    eventually(lambda: len(reductions(ns)) == 2)
    assert all(f"{n} of 16" in text for n, text in zip((12, 9), reductions(ns), strict=True))
    assert "ask for less" not in "".join(reductions(ns))
    webhook.settle()
    expect.group_is(ns.get(GROUP, "spark-b-pg"), reserves=expect.pods(17))

    jobs.finish(ns, runs[0])
    eventually(lambda: list(ns.groups()) == ["spark-b-pg"])
    assert until_enqueued(ns, 10) == {"spark-b-pg": 10}


def test_a_job_that_exactly_fits_its_quota_starts_while_jobs_run_elsewhere(webhook, ns):
    elsewhere = build.group("busy", phase="Running", queue="other")
    elsewhere = ns.api.create(build.merge(elsewhere, {"metadata": {"namespace": "default"}}))
    try:
        run = jobs.start(ns, jobs.plain_run(annotations=jobs.hints(3)))
        eventually(lambda: expect.one_group(ns, run.native_group, reserves=expect.pods(4)))
        quota = ns.create(build.resource(QUOTA, "team", spec={"hard": {"cpu": "4"}}))
        ns.api.set_status(quota, hard={"cpu": "4"}, used={"cpu": "1"})
        assert until_enqueued(ns, 3) == {run.native_group: 3}
        eventually(lambda: expect.event(ns, run.pod, 'ResourceQuota "team"', "2 of 3"))
    finally:
        ns.api.delete(elsewhere)
        ns.api.delete_all(QUOTA, ns.name)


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
    group = ns.api.set_status(ns.get(GROUP, name), phase="Inqueue")
    assert (expect.reserved(group), group["spec"]["minMember"]) == ({}, 1000000)
    assert "spark-gang/holding" not in group["metadata"]["labels"]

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


def test_coscheduling_checks_for_the_driver_alone_if_no_job_is_in_its_way(webhook, ns):
    run = coscheduled(ns)
    refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    ns.api.set_status(run.pod, conditions=[refusal])
    eventually(lambda: coscheduling_reserves(ns) == expect.pods(1), 30)
