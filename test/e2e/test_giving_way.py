"""An `auto` reservation gives way to a queue that is owed its share, and to time.

The tests play Volcano's enqueue action. test/scenarios has the same against the real one.
"""

from harness import expect, jobs
from harness.api import GROUP
from harness.build import application
from harness.process import eventually
from test_autoscaling import gives_way
from test_stepping_down import REFUSAL, reductions


def start_running(ns, name, queue, executors):
    run = jobs.launch(ns, application(name, queue, executor={"instances": executors}))
    ns.api.bind(run.pod, "big")
    ns.api.set_status(ns.get(GROUP, f"spark-{name}-pg"), phase="Running", running=executors + 1)
    return run


def refuse(ns, name, free_cpu):
    """One scheduling cycle for a waiting group. Returns the group instead if it fits."""
    group = ns.get(GROUP, name)
    if expect.reserved(group)["cpu"] <= free_cpu:
        return group
    version = {"resourceVersion": group["metadata"]["resourceVersion"]}
    ns.api.patch(group, {"metadata": version, "status": REFUSAL})
    return None


def test_two_replicas_lend_once_write_nothing_at_rest_and_give_it_back(serve, ns):
    parent = ns.queue("both", capability={"cpu": "14"})
    a, b = (ns.queue(name, parent=parent, deserved={"cpu": "7"}) for name in "ab")
    serve(register=False)
    webhook = serve()
    borrower = start_running(ns, "a", a, 11)
    owed = jobs.launch(ns, application("b", b, executor={"instances": 6}))
    expect.group_is(ns.get(GROUP, "spark-a-pg"), a, expect.pods(12))

    ns.api.set_status(ns.get(GROUP, "spark-b-pg"), **REFUSAL)
    eventually(lambda: expect.reserved(ns.get(GROUP, "spark-a-pg"))["cpu"] == 7)
    assert gives_way(ns.get(GROUP, "spark-a-pg")) == "to-share"
    eventually(lambda: expect.event(ns, borrower.app, f'queue "{b}" is owed'))
    ns.api.bind(owed.pod, "big")
    ns.api.set_status(ns.get(GROUP, "spark-b-pg"), phase="Running", running=7, conditions=None)
    webhook.settle()

    at_rest, mark = ns.groups(), ns.cluster.audit_mark()
    serve(register=False)  # A new replica decides every job afresh.
    webhook.settle()
    assert [write for write in webhook.writes(mark, ns.name) if "podgroups" in write] == []
    assert ns.groups() == at_rest
    assert expect.reserved(at_rest["spark-a-pg"])["cpu"] == 7

    jobs.finish(ns, owed)
    group = eventually(lambda: expect.one_group(ns, "spark-a-pg", a, expect.pods(12)))
    assert (gives_way(group), group["status"]["phase"]) == (None, "Running")
    eventually(lambda: expect.event(ns, borrower.app, "again"))
    webhook.settle()
    told = sorted(e["reason"] for e in ns.events() if e["involvedObject"]["name"] == "a")
    assert told == ["ReservationLent", "ReservationRestored"]


def test_after_max_wait_the_first_in_line_takes_what_is_left_and_the_next_stays_whole(serve, ns):
    queue = ns.queue("team", capability={"cpu": "10"})
    serve("--max-wait=1s", register=False)
    serve("--max-wait=1s")
    start_running(ns, "a", queue, 1)
    first, _ = (jobs.launch(ns, application(n, queue, executor={"instances": 8})) for n in "bc")

    for name in ("spark-b-pg", "spark-c-pg"):
        ns.api.set_status(ns.get(GROUP, name), **REFUSAL)
    group = eventually(lambda: refuse(ns, "spark-b-pg", 8), 60)
    expect.group_is(group, queue, expect.pods(8))
    eventually(lambda: expect.event(ns, first.app, "--max-wait", "7 of 8"))
    expect.group_is(ns.get(GROUP, "spark-c-pg"), queue, expect.pods(9))
    assert len(reductions(ns)) == 1


def test_after_max_wait_a_job_gives_up_room_that_it_leaves_unused(serve, ns):
    queue = ns.queue("team", capability={"cpu": "10"})
    serve("--max-wait=1s")
    shrunk = start_running(ns, "a", queue, 8)
    ns.api.set_status(ns.get(GROUP, "spark-a-pg"), running=3)
    jobs.launch(ns, application("b", queue, executor={"instances": 6}))

    ns.api.set_status(ns.get(GROUP, "spark-b-pg"), **REFUSAL)
    eventually(lambda: expect.group_is(ns.get(GROUP, "spark-a-pg"), queue, expect.pods(3)), 60)
    expect.group_is(ns.get(GROUP, "spark-b-pg"), queue, expect.pods(7))
    eventually(lambda: expect.event(ns, shrunk.app, "unused"))
