"""--audit reports what it would have done, and only keeps together the jobs it finds changed."""

import json

import pytest
from harness import build, expect, jobs
from harness.build import GROUP_NAME, Run, application
from harness.chart import Chart
from harness.jobs import APP_GROUP
from harness.process import eventually


@pytest.fixture
def audit(serve, cluster):
    """audit() starts audit mode. audit(webhook) stops that one first."""

    def start(enforcing=None):
        if enforcing:
            enforcing.chart.unregister()
            enforcing.stop()
        return serve("--audit", chart=Chart(cluster, {"audit": True}, release="auditor"))

    return start


def test_audit_mode_only_reports(audit, ns, cluster):
    mark = cluster.audit_mark()
    webhook = audit()

    def reported(action):
        return webhook.metric("audit_total", action=action)

    run = jobs.launch(ns, application())
    assert "annotations" not in run.pod["metadata"]
    assert run.pod["spec"]["schedulerName"] == "default-scheduler"
    assert reported("patch") == 1
    assert reported("create") >= 1

    jobs.launch(ns, application("lost", "nowhere"))
    assert reported("deny") == 1

    app = ns.create(application("sized"))
    group = ns.create(jobs.operator_group(app))
    assert group["spec"]["minResources"]["memory"] == "2048m"
    driver = ns.create(Run(app).driver())
    eventually(lambda: reported("update"))
    ns.api.delete(driver)
    jobs.set_state(ns, app, "COMPLETED")
    eventually(lambda: reported("delete"))

    assert list(ns.groups().values()) == [group]
    assert webhook.writes(mark) == []
    assert webhook.logs("error") == []
    logs = json.dumps(webhook.logs("info", "warn"))
    assert all(name in logs for name in (APP_GROUP, "nowhere", "spark-sized-pg"))


def test_a_plain_jobs_size_is_logged_from_its_settings_and_template(audit, ns, cluster):
    mark, webhook = cluster.audit_mark(), audit()
    template = {"spec": {"containers": [{"name": "spark"}, build.container("log", "100m", "64Mi")]}}
    run = jobs.submit(ns, {"spark.executor.instances": "3"}, template)
    (line,) = (line for line in webhook.logs("info") if "its settings" in line.get("why", ""))
    assert (line["msg"], line["group"]) == ("audit: would write group", run.native_group)
    group = json.loads(line["object"])
    assert (group["spec"]["queue"], group["spec"]["minMember"]) == ("myqueue", 1)
    assert expect.reserved(group) == expect.size("4300m", "5824Mi")
    assert webhook.writes(mark) == []


def group_of(pod):
    return pod["metadata"].get("annotations", {}).get(GROUP_NAME)


def test_executors_are_left_alone_where_only_audit_mode_has_ever_run(audit, ns):
    webhook = audit()
    app = ns.create(application())
    ns.create(jobs.operator_group(app))
    by_operator = jobs.start(ns, Run(app, "volcano"), annotations={GROUP_NAME: APP_GROUP})
    by_spark = jobs.start_with_feature_step(ns, ns.create(application("step")))
    plain = jobs.start(ns, jobs.plain_run())
    before = webhook.metric("audit_total", action="patch")
    for run in (by_operator, by_spark, plain):
        assert group_of(ns.create(run.executor(run.pod, annotations={GROUP_NAME: None}))) is None
    assert webhook.metric("audit_total", action="patch") == before + 3


def test_jobs_that_started_before_audit_mode_stay_in_their_groups(webhook, audit, ns, cluster):
    step = jobs.start_with_feature_step(ns, ns.create(application()))
    ns.create(build.group("mine"))
    mine = {"annotations": {GROUP_NAME: "mine"}}
    own = jobs.start_with_feature_step(ns, ns.create(application("own", driver=mine)))
    plain = jobs.start(ns, jobs.plain_run())
    client = jobs.plain_run()
    ns.create(client.executor())
    expected = {step: APP_GROUP, own: "mine", plain: plain.native_group}
    expected[client] = client.native_group
    webhook.settle()
    eventually(lambda: set(ns.groups()) == set(expected.values()))

    auditor = audit(webhook)
    mark = cluster.audit_mark()
    for run, group in expected.items():
        expect.member(ns.create(run.executor(run.pod)), group)
    assert auditor.writes(mark) == []


def test_a_new_run_is_not_put_in_the_group_that_an_earlier_one_left(webhook, audit, ns):
    first = jobs.launch(ns, application())
    audit(webhook)
    ns.api.delete(first.pod)
    second = jobs.start(ns, Run(first.app))
    assert list(ns.groups()) == [APP_GROUP]
    assert group_of(second.pod) is None
    assert group_of(ns.create(second.executor(second.pod))) is None


def test_no_executor_is_put_in_a_holding_group_that_nobody_will_complete(webhook, audit, ns):
    run = jobs.plain_run()
    webhook.review(ns.place(run.executor()))
    audit(webhook)
    assert ns.groups()[run.native_group]["spec"]["minMember"] == 1_000_000
    assert group_of(ns.create(run.executor())) is None
