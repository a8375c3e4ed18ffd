"""The admission protocol: patches, dry runs, and bodies that are not reviews."""

import json

import pytest
from harness import build, expect, jobs
from harness.build import Run, application
from harness.jobs import APP_GROUP
from harness.webhook import patched, review_of


def replay(webhook, ns, name, *owners):
    """Sends a recorded pod, and stores what the patch makes of it."""
    pod = jobs.recorded_pod(ns, name, *owners)
    response = webhook.review(pod)
    assert "patch" in response
    result = patched(pod, response)
    assert "patch" not in webhook.review(result)
    assert result["spec"] == pod["spec"] | {"schedulerName": result["spec"]["schedulerName"]}
    return ns.create(result)


@pytest.mark.parametrize(
    ("job", "group", "reserves"),
    [
        ("operator", APP_GROUP, expect.size(2, "2816Mi")),
        ("featurestep", "spark-spark-pi-native-pg", expect.size(3, "8704Mi")),
    ],
)
def test_recorded_pods_are_patched_once_and_only_once(serve, ns, job, group, reserves):
    webhook = serve(register=False)
    app = ns.create(jobs.recorded_application(job))
    driver = replay(webhook, ns, f"{job}-driver", app)
    expect.member(driver, group)
    expect.member(replay(webhook, ns, f"{job}-executor", app, driver), group)
    expect.one_group(ns, group, "myqueue", reserves)


def test_a_patched_group_sent_again_gets_no_patch(webhook, ns):
    group = ns.place(jobs.operator_group(ns.create(application())))
    group = expect.group_is(patched(group, webhook.review(group)), "myqueue", expect.pods(2))
    assert "patch" not in webhook.review(group)


@pytest.mark.parametrize("annotations", ["absent", None, {}, {"a/b~c": '\u0000 \u2603 "\\'}])
def test_the_patch_applies_whatever_annotations_the_pod_has(webhook, ns, annotations):
    pod = ns.place(Run(ns.create(application())).driver())
    if annotations != "absent":
        pod["metadata"]["annotations"] = annotations
    result = patched(pod, webhook.review(pod))
    expect.member(result, APP_GROUP)
    if isinstance(annotations, dict):
        assert annotations.items() <= result["metadata"]["annotations"].items()


def test_a_dry_run_is_answered_in_full_and_writes_nothing(webhook, ns, cluster):
    app = ns.create(application(executor={"instances": 5000}))
    mark = cluster.audit_mark()
    plain, client_mode = jobs.plain_run(), jobs.plain_run()
    expect.member(ns.create(Run(app).driver(), dryRun="All"), APP_GROUP)
    expect.member(ns.create(plain.driver(), dryRun="All"), plain.native_group)
    expect.member(ns.create(client_mode.executor(), dryRun="All"), client_mode.native_group)
    expect.group_is(ns.create(jobs.operator_group(app), dryRun="All"), "myqueue")
    webhook.settle()
    assert webhook.writes(mark, ns.name) == []


def test_what_asks_for_no_batch_scheduler_is_never_changed(webhook, ns, cluster):
    kubeflow = Run(ns.create(application("unbatched", None, batchScheduler=None)))
    apache = Run(ns.create(build.apache_application()))
    gone = Run(ns.create(application("gone")))
    ns.api.delete(gone.app)
    webhook.settle()
    mark = cluster.audit_mark()
    runs = [kubeflow, apache, gone, Run(), Run(scheduler="someone-elses")]
    others = [
        build.pod("not-spark", schedulerName="volcano"),
        build.pod("history", {"spark-role": "history-server"}, schedulerName="volcano"),
        build.group("team-group", queue="nowhere"),
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}},
    ]
    for obj in [pod for run in runs for pod in (run.driver(), run.executor())] + others:
        response = webhook.review(ns.place(obj))
        assert response["allowed"] and "patch" not in response, obj["metadata"]["name"]
    updated = ns.place(jobs.plain_run().driver())
    assert "patch" not in webhook.review(updated, operation="UPDATE")
    webhook.settle()
    assert webhook.writes(mark, ns.name) == []


def test_our_outage_blocks_only_pods_that_ask_for_a_batch_scheduler(webhook, ns):
    webhook.stop()
    ns.create(Run().driver())
    ns.create(build.pod("not-spark", schedulerName="volcano"))
    app = ns.create(application())
    ns.create(jobs.operator_group(app))
    ns.create(Run(app).driver(), dryRun="All")
    with pytest.raises(AssertionError, match="failed calling webhook"):
        ns.create(Run(app, "volcano").driver())


def test_a_body_that_is_not_a_review_gets_a_400_with_the_reason(webhook, ns):
    review = review_of(ns.place(jobs.plain_run().driver()), dryRun=True)
    bodies = [
        b"",
        b"hello",
        b"\xff\xfe\x00",
        b"[]",
        b"{}",
        b"[" * 100_000,
        json.dumps(review).encode()[:-20],
        build.merge(review, {"request": None}),
        build.merge(review, {"request": "text"}),
        build.merge(review, {"request": {"uid": None}}),
        build.merge(review, {"request": {"uid": 7}}),
    ]
    answers = [webhook.post(body) for body in bodies]
    assert [answer.status_code for answer in answers] == [400] * len(bodies)
    assert all(answer.text.strip() for answer in answers)
    assert len({answer.text for answer in answers}) > 1
    assert webhook.post(review).status_code == 200


def paths(value, path=()):
    children = enumerate(value) if isinstance(value, list) else ()
    for key, child in value.items() if isinstance(value, dict) else children:
        yield (*path, key)
        yield from paths(child, (*path, key))


def replaced(value, path, new):
    if not path:
        return new
    value = value.copy()
    value[path[0]] = replaced(value[path[0]], path[1:], new)
    return value


def test_a_field_of_the_wrong_type_anywhere_in_a_review_is_survived(webhook, ns):
    run = jobs.launch(ns, application())
    review = review_of(ns.place(run.executor(run.pod)), dryRun=True)
    for path in paths(review):
        for wrong in (None, 7, [{}]):
            assert webhook.post(replaced(review, path, wrong)).status_code in (200, 400), path
    expect.member(ns.create(run.executor(run.pod)), APP_GROUP)


def test_only_post_to_mutate_is_served(webhook):
    assert webhook.http.get(webhook.url + "/mutate").status_code == 405
    assert webhook.http.post(webhook.url + "/other", data="{}").status_code == 404
    assert webhook.http.post(webhook.health_url + "/mutate").status_code in (404, 405)
