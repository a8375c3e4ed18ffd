"""Drivers do not fill a ResourceQuota.

The API server counts each new pod. The tests play the quota controller, which counts those that go.
"""

import pytest
from harness import build, jobs
from harness.api import APPLICATION, GROUP, RESOURCE_QUOTA, Api, ApiError, Kind, path_of
from harness.process import eventually
from test_application_warnings import store
from test_chart import refusal
from test_hand_back import hand_back, remove
from test_line import listed

NOTE = "spark-gang/suspended"
GPU = "nvidia.com/gpu"
LIMIT_RANGE = Kind("v1", "LimitRange")
PATIENT = "--max-wait=1h"


def set_quota(ns, hard, used=None, **spec):
    quota = ns.api.apply(
        ns.place(build.resource(RESOURCE_QUOTA, "team", spec={"hard": hard, **spec}))
    )
    return ns.api.set_status(quota, hard=hard, used=used or dict.fromkeys(hard, "0"))


def of_five_cpu(name, **changes):
    return build.merge(
        build.application(name, driver={"cores": 3}, executor={"instances": 2}), {"spec": changes}
    )


def is_suspended(ns, name):
    return ns.get(APPLICATION, name)["spec"].get("suspend", False)


def suspended(ns, names):
    return "".join(name for name in names if is_suspended(ns, name))


def run_whole(ns, app):
    run = jobs.start(ns, build.Run(app), cpu="3", nodeName="big")
    for pod in (run.pod, *(ns.create(run.executor(run.pod, nodeName="big")) for _ in range(2))):
        ns.api.set_status(pod, phase="Running")
    jobs.set_state(ns, app, "RUNNING")
    return run


def finish(ns, run):
    jobs.finish(ns, run)
    set_quota(ns, {"requests.cpu": "8"})


@pytest.fixture
def full_quota(serve, ns):
    """A replica, and a job that uses 5 of the namespace's 8 cpu."""
    set_quota(ns, {"requests.cpu": "8"})
    webhook = serve(PATIENT)
    run = run_whole(ns, ns.create(of_five_cpu("a")))
    webhook.settle()
    return webhook, run


def test_applications_wait_suspended_and_are_resumed_in_order(full_quota, ns, urgent):
    webhook, run = full_quota
    assert 'ResourceQuota "team" has 3 of its 8 requests.cpu free' in store(ns, of_five_cpu("b"))
    ns.create(of_five_cpu("c", driver={"priorityClassName": urgent}))
    webhook.settle()
    assert suspended(ns, "abc") == "bc"
    seen = listed(ns)
    assert [(seen[n]["state"], seen[n]["cause"], seen[n]["place"]) for n in "cb"] == [
        ("Waiting", "quota", 1),
        ("Waiting", "quota", 2),
    ]

    finish(ns, run)
    eventually(lambda: suspended(ns, "bc") == "b")
    assert NOTE not in ns.get(APPLICATION, "c")["metadata"].get("annotations", {})
    run = run_whole(ns, ns.get(APPLICATION, "c"))
    webhook.settle()
    assert is_suspended(ns, "b")
    finish(ns, run)
    eventually(lambda: not is_suspended(ns, "b"))


def test_neither_what_fits_nor_what_never_will_is_suspended(full_quota, ns):
    webhook, _ = full_quota
    ns.create(build.application("fits", executor={"instances": 2}))
    ns.create(of_five_cpu("never-fits", driver={"cores": 9}))
    set_quota(ns, {"requests.cpu": "8"}, used={"requests.cpu": "5100m"})  # It looks again.
    webhook.settle()
    assert not suspended(ns, ["fits", "never-fits"])
    assert '"action":"suspend"' not in webhook.log.read_text()


def test_what_asks_for_no_scheduler_is_not_suspended(full_quota, ns):
    webhook, _ = full_quota
    ns.create(of_five_cpu("unbatched", batchScheduler=None, batchSchedulerOptions=None))
    webhook.settle()
    assert not is_suspended(ns, "unbatched")


def test_after_max_wait_the_first_starts_with_what_fits(serve, ns, clock):
    set_quota(ns, {"requests.cpu": "9"})
    webhook = serve("--max-wait=10m", env=clock.env)
    run_whole(ns, ns.create(of_five_cpu("a")))
    webhook.settle()
    for name in "bc":
        ns.create(of_five_cpu(name))
    webhook.settle()
    assert suspended(ns, "bc") == "bc"
    clock.run_ahead(610)
    ns.create(of_five_cpu("d"))  # Timers do not follow the clock, so this makes it look again.
    eventually(lambda: suspended(ns, "bcd") == "cd")


def test_what_its_owner_suspended_is_never_resumed(full_quota, ns):
    webhook, run = full_quota
    ns.create(of_five_cpu("b", suspend=True))
    ours = ns.create(of_five_cpu("c"))
    ns.create(of_five_cpu("d"))
    answer = ns.api.request(
        "PATCH",
        path_of(ours),
        {"spec": {"suspend": True}},
        "application/merge-patch+json",
        fieldManager="kubectl-patch",
    )
    assert "now suspended by you" in answer.headers["Warning"]
    finish(ns, run)
    eventually(lambda: not is_suspended(ns, "d"))
    remove(webhook)
    hand_back(ns)
    assert suspended(ns, "bc") == "bc"
    assert {listed(ns)[name]["state"] for name in "bc"} == {"Suspended"}


@pytest.mark.parametrize("manager", ["argocd-controller", "kustomize-controller"])
def test_a_manifest_that_declares_the_field_keeps_it(full_quota, ns, manager):
    webhook, _ = full_quota
    declared = ns.place(of_five_cpu("b", suspend=False))
    assert ns.api.apply(declared, manager)["spec"]["suspend"] is False
    webhook.settle()
    assert not is_suspended(ns, "b")


def test_a_manifest_that_leaves_the_field_out_can_be_applied_again(full_quota, ns):
    _, run = full_quota
    for _ in range(2):
        app = ns.api.apply(ns.place(of_five_cpu("b")), "kustomize-controller")
        assert app["spec"]["suspend"] and NOTE in app["metadata"]["annotations"]
    finish(ns, run)
    eventually(lambda: not is_suspended(ns, "b"))


def test_whoever_resumes_an_application_by_hand_is_not_overruled(full_quota, ns):
    webhook, _ = full_quota
    for name in "bc":
        ns.api.patch(ns.create(of_five_cpu(name)), {"spec": {"suspend": False}})
    webhook.settle()
    assert not suspended(ns, "bc")


def test_applications_that_came_during_an_outage_are_suspended_as_far_as_needed(serve, ns):
    set_quota(ns, {"requests.cpu": "9"})
    for name in "abc":
        jobs.launch(ns, of_five_cpu(name), cpu="3")
    serve(PATIENT)
    eventually(lambda: len(suspended(ns, "abc")) == 1)


def test_hand_back_resumes_what_we_suspended(full_quota, ns):
    webhook, _ = full_quota
    ns.create(of_five_cpu("b"))
    remove(webhook)
    assert any("resumed" in line and "/b" in line for line in hand_back(ns))
    assert not is_suspended(ns, "b")


@pytest.mark.parametrize("flag", ["--suspend=false", "--audit"])
def test_nothing_is_suspended_with(serve, ns, flag):
    set_quota(ns, {"requests.cpu": "8"}, {"requests.cpu": "0"})
    webhook = serve(flag)
    run_whole(ns, ns.create(of_five_cpu("a")))
    eventually(lambda: webhook.metric("cache_objects", kind="drivers") >= 1)
    ns.create(of_five_cpu("b"))
    assert not is_suspended(ns, "b")


def test_our_account_may_change_nothing_else_of_an_application(chart, cluster, ns):
    app = ns.create(build.application())
    ours = Api(cluster.url, cluster.cert, chart.token())
    with chart.policies():
        for change in ({"image": "other"}, {"mainClass": None}, {"arguments": ["new"]}):
            with pytest.raises(ApiError, match="only suspend and resume"):
                ours.patch(app, {"spec": change})
        assert ours.patch(app, {"spec": {"suspend": True}})["spec"]["suspend"]


def test_only_the_driver_that_would_complete_a_deadlock_is_refused(webhook, ns):
    set_quota(ns, {"requests.cpu": "9"})
    first, second, third = (jobs.plain_run(annotations=jobs.hints(2)) for _ in range(3))
    for run in (first, second):
        jobs.start(ns, run, cpu="3")
        webhook.settle()
    said = refusal(ns, third.driver(cpu="3"))
    assert 'ResourceQuota "team"' in said and "once one of the namespace's jobs has ended" in said
    assert not ns.get(GROUP, third.native_group)
    assert not refusal(ns, build.Run().driver(cpu="3")), "it asks for no batch scheduler"
    assert not refusal(ns, third.driver(cpu="2")), "that leaves room for an executor"

    # This job will end, and then there is room for the others' executors.
    ns.create(first.executor(first.pod))
    webhook.settle()
    assert not refusal(ns, third.driver(cpu="2"))


def limited(role):
    return {role: {"coreLimit": "2"}}


@pytest.mark.parametrize(
    ("key", "spec", "needs"),
    [
        ("cpu", {}, 2),
        ("requests.memory", {}, 2816 * 2**20),
        ("limits.memory", {}, 2816 * 2**20),
        ("limits.cpu", limited("driver") | limited("executor"), 4),
        ("pods", {}, 2),
        ("count/pods", {}, 2),
        (f"requests.{GPU}", {"executor": {"gpu": {"name": GPU, "quantity": 2}}}, 2),
    ],
)
def test_a_job_counts_for_what_the_api_server_counts(webhook, ns, key, spec, needs):
    quota = set_quota(ns, {key: str(needs)})
    run = build.Run()
    for role, pod in (("driver", run.driver()), ("executor", run.executor())):
        limits = pod["spec"]["containers"][0]["resources"]["limits"]
        limits |= {"cpu": "2"} if "coreLimit" in spec.get(role, {}) else {}
        limits |= {GPU: "2"} if "gpu" in spec.get(role, {}) else {}
        ns.create(build.merge(pod, {"metadata": {"labels": None}}))
    assert build.amounts(ns.api.reread(quota)["status"]["used"]) == {key: needs}

    set_quota(ns, {key: str(needs)})
    webhook.settle()
    assert store(ns, build.application("fits", **spec)) == ""
    set_quota(ns, {key: str(needs - 1)})
    webhook.settle()
    assert "executors cannot be created" in store(ns, build.application("too-large", **spec))


def by_class(operator, *values):
    expression = {"scopeName": "PriorityClass", "operator": operator, "values": list(values)}
    return {"scopeSelector": {"matchExpressions": [expression]}}


@pytest.mark.parametrize(
    "scope",
    [
        {"scopes": ["BestEffort"]},
        {"scopes": ["NotBestEffort"]},
        {"scopes": ["Terminating"]},
        {"scopes": ["NotTerminating"]},
        {"scopes": ["CrossNamespacePodAffinity"]},
        by_class("In", "other"),
        by_class("NotIn", "other"),
        by_class("Exists"),
        by_class("DoesNotExist"),
    ],
    ids=str,
)
def test_a_quota_applies_to_the_pods_that_the_api_server_applies_it_to(webhook, ns, scope):
    set_quota(ns, {"pods": "0"}, **scope)
    webhook.settle()
    is_refused = "exceeded quota" in refusal(ns, build.pod("alike"))
    assert ("cannot be created" in store(ns, build.application())) == is_refused
