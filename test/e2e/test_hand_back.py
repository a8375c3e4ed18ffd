"""`spark-gang hand-back` leaves every job able to finish without the webhook."""

import subprocess

import pytest
from harness import build, expect, jobs
from harness.api import COSCHEDULING_GROUP, GROUP, SERVICE_ACCOUNT
from harness.build import GROUP_NAME, Run, application
from harness.jobs import APP_GROUP
from harness.namespace import Namespace
from harness.process import eventually
from harness.webhook import BINARY

REPLACED = "spark-gang/replaced-group"
FEATURE_STEP = {
    "spark.kubernetes.driver.pod.featureSteps": (
        "org.apache.spark.deploy.k8s.features.VolcanoFeatureStep"
    )
}
NOTHING = ["There is nothing to hand back."]


def remove(webhook):
    webhook.settle()
    webhook.chart.unregister()
    webhook.stop()


def run_command(ns, *flags, kubeconfig=None):
    argv = [BINARY, "hand-back", f"--kubeconfig={kubeconfig or ns.cluster.kubeconfig}"]
    argv += [f"--namespaces={ns.name}", *flags]
    return subprocess.run(argv, capture_output=True, text=True, timeout=60, check=False)


def hand_back(ns, *flags, **options):
    """Returns the lines that it printed."""
    done = run_command(ns, *flags, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def start_under_the_operator(ns, app):
    """With its batch scheduling on, the operator makes the group and names it on every pod."""
    ns.create(jobs.operator_group(app))
    return jobs.start(ns, Run(app, "volcano", annotations={GROUP_NAME: APP_GROUP}))


def test_only_a_group_name_that_is_replaced_is_noted(webhook, ns):
    run = jobs.start_with_feature_step(ns, ns.create(application()))
    for pod in (run.pod, ns.create(run.executor(run.pod))):
        assert pod["metadata"]["annotations"][REPLACED] == run.native_group
    for other in (jobs.start(ns, jobs.plain_run()), jobs.start_with_feature_step(ns)):
        assert REPLACED not in other.pod["metadata"]["annotations"]


def test_sparks_group_comes_back_empty_in_the_jobs_queue(webhook, ns):
    app = ns.create(application())
    ns.create(jobs.operator_group(app))
    run = jobs.start_with_feature_step(ns, app, minResources={"cpu": "9"})
    ns.create(run.executor(run.pod))
    remove(webhook)
    before = expect.one_group(ns, APP_GROUP, reserves=expect.pods(2))

    planned = hand_back(ns, "--dry-run")
    assert ns.groups() == {APP_GROUP: before}
    printed = hand_back(ns)
    assert planned == [f"{line} (dry run)" for line in printed]
    assert [line.partition(",")[0] for line in printed] == [
        f"PodGroup {ns.name}/{run.native_group}: created",
        f"PodGroup {ns.name}/{APP_GROUP}: minResources removed",
    ]
    groups = ns.groups()
    expect.group_is(groups[run.native_group], "myqueue", reserves={}, owner=run.pod)
    expect.group_is(groups[APP_GROUP], "myqueue", reserves={}, owner=app)

    assert hand_back(ns) == NOTHING
    assert ns.groups() == groups


def test_installing_again_reserves_for_the_job_once(webhook, serve, ns):
    run = jobs.start_with_feature_step(ns, ns.create(application()))
    remove(webhook)
    hand_back(ns)
    ns.create(run.executor(run.pod))
    serve().settle()
    reserved = {name: expect.reserved(group) for name, group in ns.groups().items()}
    assert reserved == {APP_GROUP: expect.pods(2), run.native_group: {}}


def test_a_driver_of_the_first_release_is_known_by_its_applications_setting(ns):
    app = ns.create(application(sparkConf=FEATURE_STEP))
    ns.create(build.group(APP_GROUP, [build.owner(app)], queue="myqueue"))
    run = jobs.start(ns, Run(app, "volcano", annotations={GROUP_NAME: APP_GROUP}))
    hand_back(ns)
    expect.group_is(ns.get(GROUP, run.native_group), "myqueue", reserves={}, owner=run.pod)


def test_a_group_that_only_executors_name_is_made_too(webhook, ns):
    run = start_under_the_operator(ns, ns.create(application()))
    ns.create(run.executor(run.pod, annotations={GROUP_NAME: run.native_group}))
    remove(webhook)
    hand_back(ns)
    expect.group_is(ns.get(GROUP, run.native_group), reserves={}, owner=run.pod)
    expect.group_is(ns.get(GROUP, APP_GROUP), reserves={})


def test_groups_that_only_we_knew_lose_their_reservation(webhook, ns):
    batch_scheduling_off = jobs.launch(ns, application())
    plain = jobs.start(ns, jobs.plain_run(annotations=jobs.hints(2)))
    jobs.launch(ns, application("co", None, batchScheduler="scheduler-plugins-scheduler"))
    remove(webhook)
    assert len(hand_back(ns)) == 3
    groups = ns.groups()
    assert set(groups) == {APP_GROUP, plain.native_group}
    expect.group_is(groups[APP_GROUP], reserves={}, owner=batch_scheduling_off.app)
    expect.group_is(groups[plain.native_group], reserves={}, owner=plain.pod)
    expect.one_group(ns, "co-pg", None, reserves={}, kind=COSCHEDULING_GROUP)


def test_the_operators_group_keeps_its_reservation_while_executors_name_it(webhook, ns):
    run = start_under_the_operator(ns, ns.create(application()))
    ns.create(run.executor(run.pod))
    remove(webhook)
    assert hand_back(ns) == NOTHING
    expect.one_group(ns, APP_GROUP, reserves=expect.pods(2))


def test_a_holding_group_lets_its_driver_start(webhook, ns):
    run = jobs.plain_run()
    webhook.review(ns.place(run.driver()))
    remove(webhook)
    jobs.start(ns, run, annotations={GROUP_NAME: run.native_group})
    assert ns.get(GROUP, run.native_group)["spec"]["minMember"] == 1_000_000
    (line,) = hand_back(ns)
    assert "minMember set to 1" in line
    expect.one_group(ns, run.native_group, "myqueue", reserves={}, owner=run.pod)
    assert hand_back(ns) == NOTHING


def test_a_gated_drivers_group_is_let_go_and_keeps_the_pods_settings(webhook, ns):
    cooldown = {"volcano.sh/cooldown-time": "60s"}
    app = ns.create(application(driver={"annotations": cooldown}))
    ns.create(jobs.operator_group(app))
    run = Run(app, "volcano", annotations={GROUP_NAME: APP_GROUP})
    jobs.start(ns, run, schedulingGates=[{"name": "example.com/approval"}])
    remove(webhook)
    assert ns.get(GROUP, APP_GROUP)["spec"]["minMember"] == 1_000_000
    hand_back(ns)
    annotations = expect.one_group(ns, APP_GROUP, reserves={}, owner=app)["metadata"]["annotations"]
    assert "spark-gang/gated" not in annotations
    assert cooldown.items() <= annotations.items()


def test_other_peoples_groups_and_other_namespaces_are_left_alone(webhook, ns, request):
    elsewhere = Namespace(ns.cluster)
    request.addfinalizer(elsewhere.clear)
    jobs.launch(elsewhere, application())
    size = {"minResources": {"cpu": "3"}}
    copied = {"spark-gang/reserved-mode": "full"}
    ns.create(build.group("mine", annotations=copied, minMember=1_000_000, **size))
    jobs.start(ns, jobs.plain_run(annotations={GROUP_NAME: "mine"}))
    jobs.start_with_feature_step(ns, **size)
    remove(webhook)
    ns.create(jobs.operator_group(ns.create(application("later"))))
    before = ns.groups(), elsewhere.groups()
    assert hand_back(ns) == NOTHING
    assert (ns.groups(), elsewhere.groups()) == before


def test_a_job_that_has_ended_gets_no_group(webhook, ns):
    jobs.finish(ns, jobs.start_with_feature_step(ns, ns.create(application())))
    eventually(lambda: not ns.groups())
    remove(webhook)
    assert hand_back(ns) == NOTHING
    assert ns.groups() == {}


def test_one_group_that_cannot_be_written_does_not_stop_the_others(webhook, ns):
    run = jobs.launch(ns, application())
    ns.create(run.executor(run.pod, annotations={GROUP_NAME: "Not_A_Name"}))
    remove(webhook)
    done = run_command(ns)
    assert done.returncode == 1
    assert f"cannot create PodGroup {ns.name}/Not_A_Name" in done.stderr
    expect.one_group(ns, APP_GROUP, reserves={})


def test_without_the_right_to_read_it_says_so(ns):
    ns.create(build.resource(SERVICE_ACCOUNT, "nobody"))
    kubeconfig = ns.cluster.write_kubeconfig("nobody", ns.cluster.token(ns.name, "nobody"))
    done = run_command(ns, kubeconfig=kubeconfig)
    assert (done.returncode, done.stdout) == (2, "")
    assert "reading podgroups" in done.stderr
    assert "forbidden" in done.stderr


def test_it_can_keep_trying_through_a_failure(webhook, ns, proxy):
    jobs.launch(ns, application())
    remove(webhook)
    kubeconfig = ns.cluster.write_kubeconfig("proxied", ns.cluster.admin_token, proxy.url)
    proxy.inject(r"GET .*/pods\?", status=500, times=2)
    assert run_command(ns, kubeconfig=kubeconfig).returncode == 2
    assert run_command(ns, "--keep-trying=20s", kubeconfig=kubeconfig).returncode == 0
    expect.one_group(ns, APP_GROUP, reserves={})


@pytest.mark.parametrize(("failures", "hands_back"), [(2, True), (3, False)])
def test_a_stopping_replica_asks_again_whether_it_is_removed(
    serve, ns, proxy, failures, hands_back
):
    webhook = serve("--webhook-configuration=spark-gang", proxy=proxy)
    jobs.launch(ns, application())
    webhook.settle()
    webhook.chart.unregister()
    proxy.inject("GET .*/mutatingwebhookconfigurations/", status=500, times=failures)
    webhook.stop()
    assert ("minResources" not in ns.groups()[APP_GROUP]["spec"]) == hands_back
    assert ("run hand-back" not in webhook.log.read_text()) == hands_back
