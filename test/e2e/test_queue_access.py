"""A queue's spark-gang/namespaces says who may use it: for Spark's pods, and by policy for all."""

import pytest
import yaml
from harness import build, expect, jobs
from harness.api import GROUP, QUEUE, ApiError
from harness.build import GROUP_NAME, QUEUE_NAME, Run, application
from harness.chart import Chart
from harness.jobs import APP_GROUP
from harness.namespace import Namespace
from harness.process import eventually
from test_chart import of_kind, render, template
from test_connect import Connect
from test_connect import template as connect_template
from test_doctor_support import Doctor, start_job
from test_explain import run as explain
from test_unusable_queues import denial

NAMESPACES = "spark-gang/namespaces"
NO_OTHERS = {"admissionPolicies": False}
POLICY = {"queuePolicy": {"enabled": True}} | NO_OTHERS
POLICY_KINDS = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")


def listing(ns, name, namespaces, **spec):
    return ns.queue(name, annotations={NAMESPACES: namespaces}, **spec)


def relist(ns, queue, namespaces):
    ns.api.patch(ns.api.get(QUEUE, queue), {"metadata": {"annotations": {NAMESPACES: namespaces}}})


def refusal(ns, obj):
    """Why the object would not be stored, or None."""
    try:
        ns.create(obj, dryRun="All")
    except ApiError as error:
        return error.message
    return None


def is_parked(group):
    return (group["spec"]["minMember"], expect.reserved(group)) == (1000000, {})


# Each of these takes a job up to the object that must be denied, and tries to create that.


def by_application(ns, queue):
    jobs.launch(ns, application("by-field", queue))


def by_operators_group(ns, queue):
    ns.create(jobs.operator_group(ns.create(application("by-group", queue))))


def by_applications_annotation(ns, queue):
    jobs.launch(ns, application("by-role", None, driver={"annotations": {QUEUE_NAME: queue}}))


def by_drivers_annotation(ns, queue):
    jobs.start(ns, jobs.plain_run(queue))


def by_driver_with_no_application_id(ns, queue):
    jobs.start(ns, jobs.plain_run(queue), labels={build.APP_ID: None})


def by_namespace(ns, queue):
    ns.api.patch(ns.object, {"metadata": {"annotations": {QUEUE_NAME: queue}}})
    try:
        jobs.start(ns, Run(None, "volcano"))
    finally:
        ns.api.patch(ns.object, {"metadata": {"annotations": None}})


def by_template(ns, queue):
    jobs.start_with_feature_step(ns, queue=queue)


def by_template_under_the_operator(ns, queue):
    jobs.start_with_feature_step(ns, ns.create(application("by-template", None)), queue=queue)


def by_own_group(ns, queue):
    ns.create(build.group("own", queue=queue))
    jobs.launch(ns, application("by-own"), annotations={GROUP_NAME: "own"})


def by_own_group_in_client_mode(ns, queue):
    ns.create(build.group("notebook", queue=queue))
    ns.create(Run(None, "volcano", None, {GROUP_NAME: "notebook"}).executor())


def by_own_group_for_the_executors_alone(ns, queue):
    ns.create(build.group("executors", queue=queue))
    run = jobs.start(ns, Run(), nodeName="big")
    ns.create(run.executor(run.pod, schedulerName="volcano", annotations={GROUP_NAME: "executors"}))


def by_spark_connect(ns, queue):
    Connect(ns, server=connect_template("volcano", queue))


WAYS = [
    by_application,
    by_operators_group,
    by_applications_annotation,
    by_drivers_annotation,
    by_driver_with_no_application_id,
    by_namespace,
    by_template,
    by_template_under_the_operator,
    by_own_group,
    by_own_group_in_client_mode,
    by_own_group_for_the_executors_alone,
    by_spark_connect,
]


def outcomes(ns, queue):
    found = {}
    for way in WAYS:
        try:
            way(ns, queue)
            found[way.__name__] = "admitted"
        except ApiError as error:
            is_barred = f'queue "{queue}"' in error.message and "may not be used" in error.message
            found[way.__name__] = "denied" if is_barred else error.message
    return found


QUEUES = {
    "barred": (lambda ns: listing(ns, "theirs", "finance"), "denied"),
    "below a barred one": (
        lambda ns: listing(
            ns, "leaf", "*", parent=ns.queue("middle", parent=listing(ns, "theirs", "finance"))
        ),
        "denied",
    ),
    "listed": (lambda ns: ns.queue("leaf", parent=listing(ns, "ours", ns.name)), "admitted"),
}


@pytest.mark.parametrize("case", QUEUES)
def test_the_rule_holds_however_a_job_names_its_queue(serve, ns, case):
    make_queue, outcome = QUEUES[case]
    queue = make_queue(ns)
    serve()
    assert outcomes(ns, queue) == {way.__name__: outcome for way in WAYS}


def test_a_denial_names_the_queue_the_annotation_to_change_and_the_usable_queues(serve, ns):
    parent = listing(ns, "theirs", "finance")
    child = ns.queue("child", parent=parent)
    ours = listing(ns, "ours", ns.name)
    ns.queue("shut", state="Closed")
    serve()
    app = ns.create(application(queue=child))
    assert denial(ns, Run(app).driver()).endswith(
        f'queue "{child}" of SparkApplication {ns.name}/spark-pi may not be used by namespace '
        f"{ns.name}; choose a queue that the namespace may use (default, myqueue, other, {ours}), "
        f'or have it added to the annotation {NAMESPACES} of queue "{parent}"'
    )
    assert ns.groups() == {}


def test_a_missing_own_group_is_denied_only_while_some_queue_is_barred(webhook, ns):
    driver = Run(None, "volcano", None, {GROUP_NAME: "later"}).driver()
    assert refusal(ns, driver) is None
    listing(ns, "theirs", "finance")
    message = eventually(lambda: refusal(ns, driver))
    assert "the group later, which does not exist" in message
    assert "create the group first" in message
    ns.create(build.group("later", queue="myqueue"))
    expect.member(ns.create(driver), "later")


@pytest.mark.parametrize("has_driver", [False, True], ids=["client mode", "driver elsewhere"])
def test_executors_wait_until_their_namespace_is_listed(serve, ns, has_driver):
    queue = listing(ns, "theirs", "finance")
    webhook = serve()
    run = jobs.plain_run(queue)
    if has_driver:
        run.pod = ns.create(run.driver(schedulerName=None, nodeName="big"))
    executor = ns.create(run.executor(run.pod))
    expect.member(executor, run.native_group)
    event = eventually(lambda: expect.event(ns, run.pod or executor, queue, "may not be used"))
    assert event["reason"] == "QueueNotAllowed"
    webhook.settle()
    assert ns.groups() == {}

    relist(ns, queue, ns.name)
    eventually(lambda: expect.one_group(ns, run.native_group, queue))


def test_running_jobs_go_on_and_replace_executors_while_a_waiting_one_is_parked(serve, ns):
    queue = listing(ns, "team", ns.name)
    webhook = serve()
    ns.create(build.group("own", queue=queue))
    own = {GROUP_NAME: "own"}
    operator = jobs.launch(ns, application(queue=queue))
    client_mode = jobs.plain_run(queue)
    running = [
        (operator, APP_GROUP),
        (client_mode, client_mode.native_group),
        (jobs.start(ns, Run(None, "volcano", None, own)), "own"),
        (Run(None, "volcano", None, own), "own"),
    ]
    for run, name in running:
        pod = run.pod or ns.create(run.executor())
        group = eventually(lambda name=name: expect.group_is(ns.get(GROUP, name), queue))
        ns.api.set_status(group, phase="Running")
        ns.api.bind(pod, "big")
    waiting = jobs.launch(ns, application("waiting", queue))

    relist(ns, queue, "finance")
    eventually(lambda: is_parked(ns.get(GROUP, "spark-waiting-pg")))
    event = eventually(lambda: expect.event(ns, waiting.app, queue, "may not be used"))
    for run, name in running:
        expect.member(ns.create(run.executor(run.pod)), name)
    webhook.settle()
    for _, name in running:
        expect.group_is(ns.get(GROUP, name), queue)
    assert [e for e in ns.events() if e["reason"] == "QueueNotAllowed"] == [event]
    assert "may not be used" in denial(ns, Run(None, "volcano", None, own).executor())

    relist(ns, queue, None)
    eventually(lambda: expect.group_is(ns.get(GROUP, "spark-waiting-pg"), queue, expect.pods(2)))


def test_a_waiting_job_is_not_moved_into_a_barred_queue(serve, ns):
    queue = listing(ns, "theirs", "finance")
    serve()
    run = jobs.launch(ns, application())
    ns.api.patch(run.app, {"spec": {"batchSchedulerOptions": {"queue": queue}}})
    eventually(lambda: is_parked(ns.get(GROUP, APP_GROUP)))
    eventually(lambda: expect.event(ns, run.app, queue, "may not be used"))


def test_a_running_job_does_not_get_into_a_barred_queue_by_losing_its_group(serve, ns):
    queue = listing(ns, "theirs", "finance")
    webhook = serve()
    run = jobs.launch(ns, application())
    ns.api.bind(run.pod, "big")
    webhook.settle()
    ns.api.patch(run.app, {"spec": {"batchSchedulerOptions": {"queue": queue}}})
    ns.api.delete(ns.get(GROUP, APP_GROUP))
    eventually(lambda: expect.event(ns, run.app, queue, "may not be used"))
    assert ns.groups() == {}


@pytest.mark.parametrize(("namespace", "status"), [("finance", 0), ("data", 1)])
def test_explain_knows_the_rule(namespace, status):
    objects = [
        build.queue("theirs", {NAMESPACES: "finance"}),
        build.queue("child", parent="theirs"),
        build.queue("shared"),
        build.merge(application(queue="child"), {"metadata": {"namespace": namespace}}),
    ]
    text = " ".join(explain("-", stdin=yaml.safe_dump_all(objects), status=status).split())
    assert ("may not be used by namespace" in text) == bool(status)
    assert ("may use (default, shared)" in text) == bool(status)


def test_doctor_reports_waiting_jobs_in_a_barred_queue_but_no_running_one(ns):
    queue = listing(ns, "theirs", "finance")
    start_job(ns, application("running", queue))
    assert Doctor(ns).findings() == []

    start_job(ns, application("waiting", queue), node=None)
    ns.create(build.group("own", queue=queue))
    jobs.start(ns, Run(None, "volcano", None, {GROUP_NAME: "own"}))
    barred = [f for f in Doctor(ns).findings() if "may not be used" in f["message"]]
    assert len(barred) == 2, barred
    assert all(queue in f["message"] and NAMESPACES in f["fix"] for f in barred)


def test_the_policy_is_off_by_default_and_only_warns_in_audit_mode():
    assert not [obj for obj in render(NO_OTHERS) if obj["kind"] in POLICY_KINDS]
    (binding,) = of_kind(POLICY_KINDS[1], render(POLICY | {"audit": True}, kubernetes="1.30.0"))
    assert binding["spec"]["validationActions"] == ["Warn", "Audit"]


def test_the_policy_is_refused_on_a_cluster_that_is_too_old_for_it():
    helm = template(POLICY, kubernetes="1.29.9-eks-1")
    assert helm.returncode != 0
    assert "Kubernetes 1.30, and this is v1.29.9" in helm.stderr


class TestWithThePolicy:
    """A class, so that the policy is in force for these tests alone and is installed once."""

    @pytest.fixture(scope="class", autouse=True)
    def policy(self, cluster):
        chart, probe = Chart(cluster, POLICY), Namespace(cluster)
        group = build.group("probe", queue=listing(probe, "probe", ""))
        stored = [cluster.api.apply(chart.one(kind)) for kind in POLICY_KINDS]
        try:
            eventually(lambda: "may not be used" in (refusal(probe, group) or ""), 60)
            yield
        finally:
            for obj in stored:
                cluster.api.delete(obj)
            eventually(lambda: not refusal(probe, group))
            probe.clear()

    @staticmethod
    def until_known(ns):
        """The policy learns of queues in order, so it then knows all earlier changes."""
        group = build.group("probe", queue=listing(ns, "last", ""))
        eventually(lambda: refusal(ns, group))

    def test_it_reads_every_list_as_the_webhook_does(self, serve, ns):
        name = ns.name
        many = ",".join(f"team-{number}" for number in range(500))
        allowed = [None, name, f"a,{name},b", f" a , {name}\t,\n", f",,\v{name}\r\n"]
        allowed += ["*", "test-*", f"*{name[-4:]}", "t*-**", f"*{name}*", f"(,{name}"]
        allowed += [f"{many},{name}"]
        barred = ["", " ", ",", name[:-1], name[1:], f"{name}-*", name.upper(), many]
        barred += [f"a {name}", f"a\n{name}", f"a;{name}", f"a|{name}", f"\u00a0{name}"]
        barred += [".*", "test.*", f"{name[:-1]}?", "[t]est-*", "\\test-*", "(", '"*"']
        queues = {text: listing(ns, f"q{n}", text) for n, text in enumerate(allowed + barred)}
        self.until_known(ns)
        serve()
        for text, queue in queues.items():
            for obj in (build.group("training", queue=queue), jobs.plain_run(queue).driver()):
                message = refusal(ns, obj)
                assert bool(message) == (text in barred), (text, obj["kind"], message)
                assert not message or f"may not be used by namespace {name}" in message

    def test_a_group_in_the_queue_can_be_updated_but_none_can_enter(self, ns):
        queue = listing(ns, "team", ns.name)
        inside = ns.create(build.group("inside", queue=queue, phase="Running"))
        outside = ns.create(build.group("outside", queue="myqueue"))
        relist(ns, queue, "finance")
        self.until_known(ns)

        ns.api.set_status(inside, running=3)
        ns.api.patch(inside, {"spec": {"minMember": 3}})
        ns.api.patch(inside, {"spec": {"queue": "other"}})
        for group in (inside, outside):
            with pytest.raises(ApiError, match=f'queue "{queue}" may not be used') as denied:
                ns.api.patch(group, {"spec": {"queue": queue}})
            assert denied.value.code == 403
            assert NAMESPACES in denied.value.message

    def test_root_is_the_only_ancestor_that_it_sees(self, ns):
        child = ns.queue("child", parent=listing(ns, "theirs", "finance"))
        group = build.group("training", queue=child)
        self.until_known(ns)
        assert refusal(ns, group) is None
        root = ns.api.create(build.queue("root", {NAMESPACES: "finance"}))
        try:
            assert 'of queue "root"' in eventually(lambda: refusal(ns, group))
        finally:
            ns.api.delete(root)
            eventually(lambda: not refusal(ns, group))

    def test_a_barred_default_queue_stops_groups_that_name_none_but_not_our_jobs(self, serve, ns):
        relist(ns, "default", "")
        try:
            self.until_known(ns)
            serve()
            for changes in ({"spec": None}, {}):
                group = build.merge(build.group("training"), changes)
                assert 'queue "default"' in refusal(ns, group), changes
            run = jobs.submit(ns)
            eventually(lambda: expect.one_group(ns, run.native_group, "myqueue"))
        finally:
            relist(ns, "default", None)
