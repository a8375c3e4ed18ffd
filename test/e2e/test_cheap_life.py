"""A job's ordinary life needs no list of its own, and its room goes back before any."""

from harness import build, expect, jobs
from harness.process import eventually
from harness.webhook import patched, review_of


def own_calls(webhook, ns, mark):
    targets = [(call["verb"], call.get("objectRef", {})) for call in webhook.calls(mark)]
    return [
        f"{verb} {target['resource']}"
        for verb, target in targets
        if target.get("namespace") == ns.name
    ]


def test_an_applications_driver_costs_two_calls(webhook, ns, cluster):
    """If the watch shows the driver before its group, that costs a read. So one of five must."""

    def calls_for(name):
        app = ns.create(build.application(name))
        webhook.settle()
        mark = cluster.audit_mark()
        jobs.start(ns, build.Run(app))
        webhook.settle()
        return own_calls(webhook, ns, mark)

    assert ["get sparkapplications", "create podgroups"] in map(calls_for, "abcde")


def test_a_second_invocation_costs_none(webhook, ns, cluster):
    app = ns.create(build.application())
    webhook.settle()
    mark, driver = cluster.audit_mark(), ns.place(build.Run(app).driver())
    assert "patch" not in webhook.review(patched(driver, webhook.review(driver)))
    webhook.settle()
    assert own_calls(webhook, ns, mark) == ["get sparkapplications", "create podgroups"]


def test_a_rerun_is_refused_if_only_a_lagging_cache_says_that_it_has_no_group(serve, ns, proxy):
    webhook = serve(proxy=proxy)
    app = ns.create(build.application())
    webhook.settle()
    proxy.mute_watches("/podgroups", count=2)
    webhook.review(ns.place(build.Run(app).driver()))
    proxy.inject("^GET .*/sparkapplications/", status=500)
    assert webhook.post(review_of(ns.place(build.Run(app).driver())), "1s").status_code == 503


def test_the_room_goes_back_before_the_list_that_ended_jobs_share(webhook, ns, cluster):
    runs = [jobs.launch(ns, build.application(f"job-{number}")) for number in range(8)]
    webhook.settle()
    mark = cluster.audit_mark()
    for run in runs:
        ns.api.set_status(run.pod, phase="Succeeded")
    eventually(lambda: not ns.groups())
    eventually(lambda: own_calls(webhook, ns, mark).count("create events") == len(runs))
    made = own_calls(webhook, ns, mark)
    assert made.index("patch podgroups") < made.index("list pods")
    assert made.count("list pods") < len(runs) / 2
    for call in ("get pods", "patch podgroups", "delete podgroups"):
        assert made.count(call) == len(runs), made


def test_debug_logging_has_each_jobs_state_and_decision(serve, ns):
    webhook = serve("--log-level=debug")
    run = jobs.launch(ns, build.application())
    expect.member(run.pod, jobs.APP_GROUP)

    def decided():
        lines = (line for line in webhook.logs("debug") if line.get("namespace") == ns.name)
        return {(line["state"], line["action"], line["queue"]) for line in lines}

    eventually(lambda: ("WAITING", "none", "myqueue") in decided())
    jobs.finish(ns, run)
    eventually(lambda: ("ENDED", "delete", "myqueue") in decided())
