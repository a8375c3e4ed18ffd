"""YuniKorn's task groups: placeholders that always fit."""

import json

import pytest
from harness import build, expect, jobs
from harness.api import path_of
from harness.build import Run
from harness.process import eventually
from harness.webhook import patched
from harness.yunikorn import admission_controller
from test_explain import submit

TASK_GROUPS = "yunikorn.apache.org/task-groups"
TASK_GROUP_NAME = "yunikorn.apache.org/task-group-name"
AGAIN = "spark-gang/review-again"
QUEUE = "yunikorn.apache.org/queue"
POLICY = "yunikorn.apache.org/schedulingPolicyParameters"
BRIEF = "placeholderTimeoutInSeconds=20 gangSchedulingStyle=Soft"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
ELASTIC = {"spark-gang/reservation": "elastic"}


def application(**changes):
    return build.application(queue="root.etl", batchScheduler="yunikorn", **changes)


def task_groups(pod):
    return {g["name"]: g for g in json.loads(pod["metadata"]["annotations"][TASK_GROUPS])}


def sizes(pod):
    groups = task_groups(pod).items()
    return {name: (g["minMember"], build.amounts(g["minResource"])) for name, g in groups}


def entry(name, members, cpu, memory, **more):
    return {
        "name": name,
        "minMember": members,
        "minResource": {"cpu": cpu, "memory": memory},
    } | more


def members(pod):
    return {name: group["minMember"] for name, group in task_groups(pod).items()}


def operators_marks(executors=1):
    """What Kubeflow's operator puts on a driver when its batch scheduling is on."""
    groups = [entry("spark-driver", 1, "1", "1408Mi")]
    if executors:
        groups.append(entry("spark-executor", executors, "1", "1408Mi"))
    return {TASK_GROUPS: json.dumps(groups), TASK_GROUP_NAME: "spark-driver"}


def selecting(labels, **more):
    return {"labelSelector": {"matchLabels": labels}, "topologyKey": "zone", **more}


def near(labels, kind="podAffinity", **more):
    return {"affinity": {kind: {REQUIRED: [selecting(labels, **more)]}}}


def placeholder_labels(pod):
    return {name: group.get("labels") for name, group in task_groups(pod).items()}


def queue_of(pod):
    labels = pod["metadata"]["labels"]
    return labels.get(QUEUE, labels.get("queue"))


def test_the_operators_undersized_python_executors_are_repaired(serve, ns):
    webhook = serve(register=False)
    app = ns.create(jobs.recorded_application("yunikorn"))
    before = jobs.recorded_pod(ns, "yunikorn-driver", app)
    driver = patched(before, webhook.review(before))
    assert sizes(driver) == {
        "spark-driver": (1, expect.size(1, "5296Mi")),
        "spark-executor": (2, expect.size(1, "7296Mi")),
    }
    assert driver["metadata"]["annotations"][POLICY] == "gangSchedulingStyle=Hard"
    assert "patch" not in webhook.review(driver)

    before = jobs.recorded_pod(ns, "yunikorn-executor", app, ns.create(driver))
    executor = patched(before, webhook.review(before))
    assert executor["spec"]["schedulerName"] == driver["spec"]["schedulerName"] == "yunikorn"
    assert "patch" not in webhook.review(executor)


def test_missing_task_groups_are_written_and_both_roles_are_marked(webhook, ns):
    run = jobs.launch(ns, application(executor={"instances": 3}))
    one = expect.pods(1)
    assert sizes(run.pod) == {"spark-driver": (1, one), "spark-executor": (3, one)}
    executor = ns.create(run.executor(run.pod))
    for pod, name in ((run.pod, "spark-driver"), (executor, "spark-executor")):
        assert pod["metadata"]["annotations"][TASK_GROUP_NAME] == name
        assert (pod["spec"]["schedulerName"], queue_of(pod)) == ("yunikorn", "root.etl")
        assert build.GROUP_NAME not in pod["metadata"]["annotations"]
    assert ns.groups() == {}


def test_a_right_annotation_is_left_as_it_is_spelled(webhook, ns):
    groups = [entry("spark-executor", 1, "1000m", "1.375Gi"), entry("spark-driver", 1, 1, "1408Mi")]
    text = json.dumps(groups, indent=1)
    run = jobs.launch(ns, application(), annotations={TASK_GROUPS: text})
    assert run.pod["metadata"]["annotations"][TASK_GROUPS] == text


def test_the_operators_groups_are_set_exactly_and_unknown_fields_survive(webhook, ns):
    groups = [entry("spark-driver", 1, "4", "9Gi"), entry("spark-executor", 7, "4", "9Gi", x=[1])]
    marks = {TASK_GROUPS: json.dumps(groups), TASK_GROUP_NAME: "spark-driver"}
    app = build.application(queue=None, batchScheduler=None)
    driver = jobs.launch(ns, app, annotations=marks).pod
    one = expect.pods(1)
    assert sizes(driver) == {"spark-driver": (1, one), "spark-executor": (1, one)}
    assert task_groups(driver)["spark-executor"]["x"] == [1]
    assert driver["spec"]["schedulerName"] == "yunikorn"


def test_every_recorded_applications_placeholders_equal_its_pods(serve, ns, request):
    rows = jobs.sizing_rows()
    names = {name for row in rows for name in row["executor"]}
    vast = ns.api.create(build.node("vast", **dict.fromkeys(names, "8000T")))
    request.addfinalizer(lambda: ns.api.delete(vast))
    serve()
    wrong = {}
    for row in rows:
        app = ns.create(build.merge(row["application"], {"spec": {"batchScheduler": "yunikorn"}}))
        driver = ns.create(jobs.driver_of_row(Run(app), row), dryRun="All")
        expected = {
            "spark-driver": (1, row["whole"]["driver"]),
            "spark-executor": (max(row["initialExecutors"], 1), row["whole"]["executor"]),
        }
        if sizes(driver) != expected:
            wrong[row["name"]] = task_groups(driver)
    assert wrong == {}


def test_placeholders_are_placed_like_the_pods_they_stand_for(webhook, ns):
    def placement(pool):
        term = {"matchExpressions": [{"key": "pool", "operator": "In", "values": [pool]}]}
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
        return {
            "nodeSelector": {"pool": pool},
            "tolerations": [{"key": pool, "operator": "Exists"}],
            "affinity": {"nodeAffinity": required},
        }

    spread = [{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}]
    template = {"spec": {"topologySpreadConstraints": spread}}
    app = application(
        driver=placement("steady"), executor=placement("spot") | {"template": template}
    )
    groups = task_groups(jobs.launch(ns, app, **placement("steady")).pod)
    for name, pool in (("spark-driver", "steady"), ("spark-executor", "spot")):
        wanted = placement(pool)
        assert groups[name]["nodeSelector"] == wanted["nodeSelector"]
        assert groups[name]["affinity"] == wanted["affinity"]
        assert wanted["tolerations"][0] in groups[name]["tolerations"]
    assert groups["spark-executor"]["topologySpreadConstraints"] == spread


def test_placeholders_get_the_labels_that_either_role_selects_by_and_no_others(webhook, ns):
    wanted = {"spark-role": "driver", build.APP_NAME: "spark-pi", "tier": "front"}
    spread = selecting({}, maxSkew=1, whenUnsatisfiable="DoNotSchedule")
    spread["labelSelector"]["matchExpressions"] = [{"key": "team", "operator": "Exists"}]
    executor = {
        "labels": {"team": "data", "cost": "7"},
        "template": {"spec": {"topologySpreadConstraints": [spread]}},
        **near(wanted),
    }
    labels = {"tier": "front", "cost": "1"}
    app = application(driver={"labels": labels}, executor=executor)
    driver = jobs.launch(ns, app, labels=labels).pod
    assert placeholder_labels(driver) == {
        "spark-driver": wanted,
        "spark-executor": {"spark-role": "executor", build.APP_NAME: "spark-pi", "team": "data"},
    }
    assert "patch" not in webhook.review(driver)


def test_without_an_application_the_labels_are_the_first_pods(webhook, ns):
    cluster, client = (Run(None, "yunikorn", {"job": "etl"}, jobs.hints(2)) for _ in range(2))
    driver = ns.create(cluster.driver(**near({"job": "etl"})))
    executor = ns.create(client.executor(**near({"job": "etl"})))
    assert placeholder_labels(driver) == {"spark-driver": {"job": "etl"}, "spark-executor": None}
    assert placeholder_labels(executor) == {"spark-executor": {"job": "etl"}}


def test_no_placeholder_looks_like_an_executor_to_sparks_driver(webhook, ns):
    together = near({"spark-role": "executor"}, matchLabelKeys=[build.APP_ID])
    run = jobs.launch(ns, application(executor=together))
    group = task_groups(run.pod)["spark-executor"]
    assert (group["labels"], group["affinity"]) == ({build.APP_ID: run.id}, {})
    assert "patch" not in webhook.review(run.pod)


@pytest.mark.parametrize(
    ("marks", "labels"),
    [({}, {"job": "etl"}), (operators_marks(), None), ({POLICY: "gangSchedulingStyle=Hard"}, None)],
    ids=["ours", "the operator's", "the user's policy"],
)
def test_only_brief_placeholders_may_keep_their_own_pods_away(webhook, ns, marks, labels):
    apart = {"labels": {"job": "etl"}, **near({"job": "etl"}, "podAntiAffinity")}
    driver = jobs.launch(ns, application(executor=apart), annotations=marks).pod
    group = task_groups(driver)["spark-executor"]
    assert group.get("labels") == labels
    assert (REQUIRED in group["affinity"]["podAntiAffinity"]) == bool(labels)
    assert "patch" not in webhook.review(driver)


def test_placeholders_keep_away_from_other_jobs_pods_however_long_they_last(webhook, ns):
    apart = near({"database": "main"}, "podAntiAffinity")
    driver = jobs.launch(ns, application(executor=apart), annotations=operators_marks()).pod
    assert task_groups(driver)["spark-executor"]["affinity"] == apart["affinity"]


@pytest.mark.parametrize("marks", [{}, operators_marks(5)], ids=["ours", "the operator's"])
def test_elastic_reserves_the_minimum(webhook, ns, marks):
    dynamic = {"enabled": True, "minExecutors": 2, "initialExecutors": 5}
    app = application(annotations=ELASTIC, dynamicAllocation=dynamic)
    driver = jobs.launch(ns, app, annotations=marks).pod
    assert members(driver) == {"spark-driver": 1, "spark-executor": 2}


def test_elastic_comes_from_the_flag_unless_the_pod_says_otherwise(serve, ns):
    serve("--reservation=elastic")
    for asked, executors in (({}, 1), ({"spark-gang/reservation": "full"}, 5)):
        driver = ns.create(Run(None, "yunikorn").driver(annotations=jobs.hints(5) | asked))
        assert members(driver) == {"spark-driver": 1, "spark-executor": executors}


def test_dynamic_allocation_from_zero_reserves_one_executor(webhook, ns):
    idle = application(dynamicAllocation={"enabled": True}, executor={"instances": None})
    run = jobs.launch(ns, idle, annotations=operators_marks(0))
    assert members(run.pod) == {"spark-driver": 1, "spark-executor": 1}
    executor = ns.create(run.executor(run.pod))
    assert executor["metadata"]["annotations"][TASK_GROUP_NAME] == "spark-executor"


def test_a_job_with_no_executor_pods_reserves_none(webhook, ns):
    app = application(sparkConf={"spark.kubernetes.driver.master": "local[2]"})
    driver = jobs.launch(ns, app, annotations=operators_marks()).pod
    assert members(driver) == {"spark-driver": 1}


@pytest.mark.parametrize(
    ("marks", "policy"),
    [
        ({}, BRIEF),
        (operators_marks(0), BRIEF),
        (operators_marks(1), None),
        ({POLICY: "placeholderTimeoutInSeconds=600"}, "placeholderTimeoutInSeconds=600"),
    ],
    ids=["ours", "our executors", "the operator's", "the user's policy"],
)
def test_only_a_gang_that_we_introduce_soon_gives_way(webhook, ns, marks, policy):
    driver = jobs.launch(ns, application(), annotations=marks).pod
    assert driver["metadata"]["annotations"].get(POLICY) == policy
    assert "patch" not in webhook.review(driver)


def test_a_gated_driver_gets_no_gang_that_it_did_not_have(webhook, ns):
    gate = {"schedulingGates": [{"name": "example.com/approval"}]}
    plain = jobs.launch(ns, application(), **gate).pod
    assert (list(plain["metadata"]["annotations"]), queue_of(plain)) == ([AGAIN], "root.etl")
    for had, has in ((0, None), (1, 1)):
        app = application(name=f"had-{had}")
        driver = jobs.launch(ns, app, annotations=operators_marks(had), **gate).pod
        assert members(driver).get("spark-executor") == has
        assert POLICY not in driver["metadata"]["annotations"]


@pytest.mark.parametrize(("cores", "reserved"), [(400, 2), (2000, 0)])
def test_what_the_present_nodes_cannot_give_is_left_out(webhook, ns, cores, reserved):
    app = application(executor={"cores": cores, "instances": 5})
    run = jobs.launch(ns, app, annotations=operators_marks(5))
    assert members(run.pod).get("spark-executor", 0) == reserved
    event = eventually(lambda: expect.event(ns, run.app, f"{reserved} of 5 executors", "nodes"))
    assert event["reason"] == "ReservationReduced"


@pytest.mark.parametrize("marks", [{TASK_GROUPS: "[]"}, operators_marks()], ids=["off", "on"])
def test_empty_task_groups_ask_for_no_gang_whatever_the_operator_wrote(webhook, ns, marks):
    app = application(driver={"annotations": {TASK_GROUPS: "[]"}})
    run = jobs.launch(ns, app, annotations=marks)
    assert task_groups(run.pod) == {}
    executor = ns.create(run.executor(run.pod))
    assert set(executor["metadata"].get("annotations", {})) <= {AGAIN}
    assert [queue_of(pod) for pod in (run.pod, executor)] == ["root.etl"] * 2


@pytest.mark.parametrize(
    ("message", "fix"),
    [
        (" queue root.etl cannot fit application spark-1", "spark-gang/reservation=elastic"),
        (" queue root.etl cannot run application spark-1 with task group request", "FIFO"),
    ],
)
def test_a_rejected_gang_is_told_how_to_run(webhook, ns, message, fix):
    run = jobs.launch(ns, application())
    ns.api.set_status(run.pod, phase="Failed", reason="ApplicationRejected", message=message)
    event = eventually(lambda: expect.event(ns, run.app, fix, f"{TASK_GROUPS}=[]"))
    assert (event["reason"], event["type"]) == ("GangRejected", "Warning")


def test_a_rejection_for_another_cause_is_not_blamed_on_the_gang(webhook, ns):
    run = jobs.launch(ns, application())
    message = " failed to place application spark-1"
    ns.api.set_status(run.pod, phase="Failed", reason="ApplicationRejected", message=message)
    webhook.settle()
    assert ns.events() == []


def test_executors_with_no_placeholder_name_no_task_group(webhook, ns):
    run = jobs.launch(ns, application(executor={"cores": 2000}))
    assert list(task_groups(run.pod)) == ["spark-driver"]
    other = jobs.launch(ns, application(name="profiles"))
    profile = {"spark-exec-resourceprofile-id": "1"}
    for pod in (run.executor(run.pod), other.executor(other.pod, labels=profile)):
        executor = ns.create(pod)
        assert TASK_GROUP_NAME not in executor["metadata"].get("annotations", {})
        assert executor["spec"]["schedulerName"] == "yunikorn"


@pytest.mark.parametrize("names", [("boss", "workers"), ("spark-driver", "spark-executor")])
def test_hand_written_groups_are_only_raised(webhook, ns, names):
    boss, workers = names
    groups = [
        entry(boss, 1, "4", "1Gi"),
        entry(workers, 7, "500m", "9Gi", labels={"a": "b"}),
        entry("extra", 2, "1", "1Mi"),
    ]
    marks = {TASK_GROUPS: json.dumps(groups), TASK_GROUP_NAME: boss}
    executor = {"annotations": {TASK_GROUP_NAME: workers}}
    app = application(driver={"annotations": marks}, executor=executor)
    run = jobs.launch(ns, app, annotations=marks)
    assert sizes(run.pod) == {
        boss: (1, expect.size(4, "1408Mi")),
        workers: (7, expect.size(1, "9Gi")),
        "extra": (2, expect.size(1, "1Mi")),
    }
    assert task_groups(run.pod)[workers]["labels"] == {"a": "b"}
    stored = ns.create(run.executor(run.pod, **executor))
    assert stored["metadata"]["annotations"][TASK_GROUP_NAME] == workers


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ('[{"name": "boss",\n oops}]', "line 2"),
        (json.dumps([entry("boss", 0, "1", "1Gi")]), "minMember"),
        (json.dumps([entry("boss", 1, "1", "lots")]), "lots"),
    ],
)
def test_a_malformed_annotation_is_left_alone_with_an_event(webhook, ns, text, where):
    marks = {TASK_GROUPS: text}
    run = jobs.launch(ns, application(driver={"annotations": marks}), annotations=marks)
    assert run.pod["metadata"]["annotations"][TASK_GROUPS] == text
    eventually(lambda: expect.event(ns, run.app, "task-groups", where))


@pytest.mark.parametrize("domain", ["internal.yunikorn.apache.org", "yunikorn.apache.org"])
def test_placeholder_pods_are_never_changed_or_taken_for_sparks(webhook, ns, domain):
    run = jobs.launch(ns, application())
    marks = {f"{domain}/placeholder": "true", TASK_GROUP_NAME: "spark-executor"}
    for pod in (run.driver(annotations=marks), run.executor(memory="9Gi", annotations=marks)):
        pod["metadata"]["name"] = f"tg-{pod['metadata']['name']}"
        assert "patch" not in webhook.review(ns.place(pod))
        ns.create(pod)
    webhook.settle()
    assert [event for event in ns.events() if event["type"] == "Warning"] == []


def test_the_scheduler_name_alone_asks_for_no_gang(webhook, ns):
    role = {"schedulerName": "yunikorn"}
    app = ns.create(build.application(queue=None, batchScheduler=None, driver=role, executor=role))
    for run in (Run(None, "yunikorn"), Run(app, "yunikorn")):
        jobs.start(ns, run)
        for pod in (run.pod, ns.create(run.executor(run.pod))):
            assert "annotations" not in pod["metadata"]


def test_a_plain_submit_asks_for_a_gang_with_the_hints(webhook, ns):
    run = Run(None, "yunikorn")
    jobs.start(ns, run, annotations=jobs.hints(3, "2", "4Gi"))
    assert sizes(run.pod) == {
        "spark-driver": (1, expect.pods(1)),
        "spark-executor": (3, expect.size(2, "4Gi")),
    }
    executor = ns.create(run.executor(run.pod, cpu="2", memory="4Gi"))
    assert executor["metadata"]["annotations"][TASK_GROUP_NAME] == "spark-executor"


def test_explain_shows_the_task_groups_that_a_plain_submit_gets(webhook, ns):
    explained = submit(
        "spark.kubernetes.scheduler.name=yunikorn",
        "spark.executor.instances=3",
        "spark.executor.resource.gpu.amount=1",
        "spark.executor.resource.gpu.vendor=nvidia.com",
        "spark.kubernetes.executor.node.selector.pool=gpu",
    )
    hints = {key.split(".annotation.")[1]: value for key, value in explained["hints"].items()}
    run = jobs.start(ns, Run(None, "yunikorn"), annotations=hints)
    assert explained["taskGroups"] == list(task_groups(run.pod).values())


@pytest.mark.parametrize("kind", ["StatefulSet", "ReplicaSet"])
def test_executors_that_their_driver_does_not_own_take_its_task_group(webhook, ns, kind):
    run = Run(None, "yunikorn")
    jobs.start(ns, run, annotations=jobs.hints(2), labels={QUEUE: "root.etl"})
    webhook.settle()
    executor = run.executor()
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": "executors", "uid": "1"}
    executor["metadata"]["ownerReferences"] = [owner]
    executor = ns.create(executor)
    assert executor["metadata"]["annotations"] == {TASK_GROUP_NAME: "spark-executor"}
    assert queue_of(executor) == "root.etl"


def test_executors_that_yunikorns_admission_controller_claims_take_their_task_group(webhook, ns):
    with admission_controller(ns):
        run = jobs.start(ns, Run(), annotations=jobs.hints(2), labels={QUEUE: "root.etl"})
        executor = ns.create(run.executor(run.pod))
    assert members(run.pod) == {"spark-driver": 1, "spark-executor": 2}
    assert executor["metadata"]["annotations"] == {TASK_GROUP_NAME: "spark-executor"}
    assert queue_of(executor) == "root.etl"


@pytest.mark.parametrize("scheduler", [None, "volcano", "scheduler-plugins-scheduler"])
def test_no_executor_of_another_scheduler_is_sent_to_two_hooks(webhook, ns, scheduler):
    ns.create(Run(None, scheduler).executor(), dryRun="All")
    assert webhook.metric("admission_requests_total", hook="executor") == 1


def test_client_mode_executors_carry_the_task_groups_themselves(webhook, ns):
    executor = ns.create(Run(None, "yunikorn", None, {"spark-gang/executors": "3"}).executor())
    assert sizes(executor) == {"spark-executor": (3, expect.pods(1))}
    assert executor["metadata"]["annotations"][TASK_GROUP_NAME] == "spark-executor"


def test_an_executor_that_was_resized_in_place_has_outgrown_nothing(webhook, ns):
    run = jobs.launch(ns, application())
    executor = ns.create(run.executor(run.pod))
    resize = [{"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": "2"}]
    ns.api.request("PATCH", f"{path_of(executor)}/resize", resize, "application/json-patch+json")
    webhook.settle()
    assert ns.events() == []


def test_an_executor_that_outgrows_its_placeholder_is_reported_once(webhook, ns):
    run = jobs.launch(ns, application(executor={"instances": 3}))
    for _ in range(3):
        ns.create(run.executor(run.pod, memory="1500Mi"))
    eventually(lambda: expect.event(ns, run.app, "1408Mi", "1500Mi"))
    webhook.settle()
    assert expect.event(ns, run.app, "1408Mi", "1500Mi")["type"] == "Warning"
