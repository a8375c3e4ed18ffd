"""A plain spark-submit is sized from the ConfigMaps that it stores for its driver."""

import json
import uuid

import pytest
from harness import build, expect, jobs
from harness.api import GROUP
from harness.build import QUEUE_NAME, SETTINGS_KEY, TEMPLATE_KEY, Run, application
from harness.chart import Chart
from harness.process import eventually
from test_chart import of_kind, render
from test_forged_reviews import assert_holding

HOOK = "settings.spark-gang.internal"
NOTE = "spark-gang/submitted"
GPU = "nvidia.com/gpu"
THREE = {"spark.executor.instances": "3"}
LARGE = THREE | {"spark.executor.cores": "2", "spark.executor.memory": "4g"}
DRIVER = {"cpu": "1", "memory": "1408Mi"}
ROWS = jobs.sizing_rows() + jobs.sizing_rows("sizing-edges.jsonl")
EXECUTOR_ANNOTATION = "spark.kubernetes.executor.annotation."


def gang(count, executor=DRIVER):
    """What the default driver and that many executors request."""
    return build.total(DRIVER, *[executor] * count)


def group_of(ns, run, reserves=None, queue="myqueue"):
    return eventually(lambda: expect.group_is(ns.get(GROUP, run.native_group), queue, reserves))


def note_on(group):
    return group["metadata"].get("annotations", {}).get(NOTE)


def pod_template(*containers, **spec):
    containers = list(containers) or [{"name": "spark"}]
    return {"apiVersion": "v1", "kind": "Pod", "spec": {"containers": containers, **spec}}


@pytest.fixture
def vast_nodes(api):
    """Room for all rows at once, so that no job is cut or has to wait."""
    names = {name for row in ROWS for name in row["executor"]}
    nodes = [
        api.create(build.node(f"vast-{n}", **dict.fromkeys(names, "9100T"))) for n in range(10)
    ]
    yield
    for node in nodes:
        api.delete(node)


def test_a_job_is_held_until_its_settings_give_its_size(webhook, ns):
    run = jobs.plain_run()
    submission = jobs.Submission(ns, run, LARGE)
    assert_holding(ns.get(GROUP, run.native_group))
    submission.store_config_maps()
    reserves = gang(3, {"cpu": "2", "memory": "4505Mi"})
    group_of(ns, run, reserves)
    (sent,) = submission.config_maps
    assert ns.api.reread(sent)["data"] == sent["data"]
    assert webhook.metric("admission_requests_total", hook="settings") == 1

    webhook.stop()
    webhook.start()
    ns.api.bind(run.pod, "big")
    expect.member(ns.create(run.executor(run.pod, cpu="2", memory="4505Mi")), run.native_group)
    webhook.settle()
    expect.one_group(ns, run.native_group, "myqueue", reserves, run.pod)
    assert ns.events() == []
    jobs.finish(ns, run)
    eventually(lambda: not ns.groups())


def test_what_the_settings_and_the_hints_reserve(vast_nodes, webhook, ns):
    gpus = {
        "spark.executor.resource.gpu.amount": "2",
        "spark.executor.resource.gpu.vendor": "nvidia.com",
    }
    dynamic = {"spark.dynamicAllocation.enabled": "true"}
    dynamic |= {"spark.dynamicAllocation.minExecutors": "2", "spark.executor.instances": "5"}
    more = {"spark-gang/executor-resources": f"{GPU}=1,ephemeral-storage=1Gi"}
    with_more = DRIVER | {GPU: "1", "ephemeral-storage": "1Gi"}
    large = {"cpu": "2", "memory": "4505Mi"}
    cases = {
        "Spark's defaults": ({}, {}, gang(2)),
        "GPUs": (gpus, {}, gang(2, DRIVER | {GPU: "2"})),
        "dynamic allocation": (dynamic, {}, gang(5)),
        "elastic": (dynamic, {"spark-gang/reservation": "elastic"}, gang(2)),
        "all hints": (LARGE, jobs.hints(5), gang(5)),
        "a count": (LARGE, {"spark-gang/executors": "5"}, gang(5, large)),
        "a cpu": (LARGE, {"spark-gang/executor-cpu": "3"}, gang(3, large | {"cpu": "3"})),
        "a memory": (
            LARGE,
            {"spark-gang/executor-memory": "1Gi"},
            gang(3, large | {"memory": "1Gi"}),
        ),
        "a GPU hint": (THREE | gpus, more, gang(3, with_more)),
        "an executors' hint": ({EXECUTOR_ANNOTATION + "spark-gang/executors": "4"}, {}, gang(4)),
        "executors elsewhere": (
            {"spark.kubernetes.executor.scheduler.name": "default-scheduler"},
            {},
            gang(0),
        ),
        "a local master": ({"spark.master": "local[4]"}, {}, gang(0)),
    }
    runs = {
        name: jobs.submit(ns, conf, run=jobs.plain_run(annotations=annotations))
        for name, (conf, annotations, _) in cases.items()
    }
    hinted = jobs.start(ns, jobs.plain_run(annotations=jobs.hints(2) | more))
    group_of(ns, hinted, gang(2, with_more))
    webhook.settle()
    reserved = {name: expect.reserved(group_of(ns, run)) for name, run in runs.items()}
    assert reserved == {name: reserves for name, (_, _, reserves) in cases.items()}


def test_a_gpu_hint_reaches_yunikorns_placeholders(webhook, ns):
    hints = jobs.hints(2) | {"spark-gang/executor-resources": f"{GPU}=1"}
    driver = ns.create(Run(None, "yunikorn", None, hints).driver())
    task_groups = json.loads(driver["metadata"]["annotations"]["yunikorn.apache.org/task-groups"])
    (executors,) = (each for each in task_groups if each["name"] == "spark-executor")
    assert build.amounts(executors["minResource"]) == build.amounts(DRIVER | {GPU: "1"})


def test_a_queue_that_only_the_executors_ask_for_is_the_jobs(webhook, ns):
    by_setting = {"conf": {EXECUTOR_ANNOTATION + QUEUE_NAME: "other"}}
    template = pod_template() | {"metadata": {"annotations": {QUEUE_NAME: "other"}}}
    for asked in (by_setting, {"template": template}):
        group_of(ns, jobs.submit(ns, run=jobs.plain_run(queue=None), **asked), gang(2), "other")


def test_the_executors_template_adds_its_containers_and_its_placement(webhook, ns):
    spark = {"name": "spark", "resources": {"limits": {GPU: "1"}, "requests": {"cpu": "7"}}}
    template = pod_template(
        spark,
        build.container("shipper", "100m", "64Mi"),
        nodeSelector={"kubernetes.io/hostname": "big"},
        tolerations=[{"key": "for-batch", "operator": "Exists"}],
    )
    conf = THREE | {"spark.kubernetes.executor.node.selector.pool": "spot-pool"}
    for text in (template, json.dumps(template)):
        run = jobs.submit(ns, conf, text)
        group = group_of(ns, run, gang(3, {"cpu": "1100m", "memory": "1472Mi", GPU: "1"}))
        for word in ("kubernetes.io/hostname", "for-batch", "spot-pool"):
            assert word in note_on(group)


def settings_of(spec):
    """What spark-submit stores for the executors when it is given an application's values."""
    executor, dynamic = spec["executor"], spec.get("dynamicAllocation", {})
    main = spec["mainApplicationFile"]
    language = "python" if main.endswith(".py") else "r" if main.endswith((".R", ".r")) else "java"
    factor = spec.get("memoryOverheadFactor") or ("0.1" if language == "java" else "0.4")
    conf = {"spark.kubernetes.memoryOverheadFactor": factor, **spec.get("sparkConf", {})}
    for role in ("driver", "executor"):
        keys = {key: f"spark.{role}.{key}" for key in ("cores", "memory", "memoryOverhead")}
        keys["coreRequest"] = f"spark.kubernetes.{role}.request.cores"
        keys["coreLimit"] = f"spark.kubernetes.{role}.limit.cores"
        conf |= {keys[field]: value for field, value in spec[role].items() if field in keys}
    if "instances" in executor:
        conf["spark.executor.instances"] = executor["instances"]
    if dynamic.get("enabled"):
        conf |= {f"spark.dynamicAllocation.{key}": value for key, value in dynamic.items()}
    conf["spark.kubernetes.executor.podTemplateContainerName"] = "spark-kubernetes-executor"
    conf["spark.kubernetes.resource.type"] = language
    return {key: v if isinstance(v, str) else json.dumps(v) for key, v in conf.items()}


def test_every_recorded_size_comes_out_of_the_settings_too(vast_nodes, webhook, ns):
    groups, expected = {}, {}
    for row in ROWS:
        spec = row["application"]["spec"]
        # Client mode stores no settings, and only the operator knows the gpu field.
        if spec["mode"] == "client" or "gpu" in spec["executor"]:
            continue
        template = spec["executor"].get("template")
        run = jobs.submit(ns, settings_of(spec), template, version=row["sparkVersion"])
        groups[row["name"]] = run.native_group
        driver, executor = build.amounts(DRIVER), row["whole"]["executor"]
        count = max(row["initialExecutors"], 1)
        total = {k: driver.get(k, 0) + count * executor.get(k, 0) for k in driver | executor}
        expected[row["name"]] = {name: amount for name, amount in total.items() if amount}
    webhook.settle()
    stored = ns.groups()
    assert {name: expect.reserved(stored[group]) for name, group in groups.items()} == expected


def test_the_replica_that_reads_the_settings_need_not_be_the_one_that_saw_the_driver(serve, ns):
    first = serve()
    submission = jobs.Submission(
        ns, jobs.plain_run(), THREE, pod_template({"name": "spark"}, build.container("shipper"))
    )
    template, settings = submission.config_maps
    ns.api.apply(template)
    second = serve()
    ns.api.apply(settings)
    reserves = gang(6)
    group_of(ns, submission.run, reserves)
    for replica in (first, second):
        assert replica.metric("admission_requests_total", hook="settings") == 1
        replica.settle()
    expect.one_group(ns, submission.run.native_group, reserves=reserves)


def test_with_nothing_to_tell_one_executor_is_reserved_if_the_queue_can_hold_it(serve, ns):
    tiny = ns.queue("tiny", capability={"cpu": "3"})
    serve()
    guessed = jobs.start(ns, jobs.plain_run(), cpu="2")
    group_of(ns, guessed, expect.size(4, "2816Mi"))
    told = eventually(lambda: expect.event(ns, guessed.pod, "spark-gang/executors"))
    assert told["reason"] == "ExecutorsUnknown"
    group_of(ns, jobs.start(ns, jobs.plain_run(tiny), cpu="2"), expect.size(2, "1408Mi"), tiny)


@pytest.mark.slow
def test_a_job_starts_although_its_settings_could_not_reach_us(webhook, ns):
    submission = jobs.Submission(ns, jobs.plain_run(), THREE)
    webhook.stop()
    run = submission.store_config_maps()
    webhook.start()
    group_of(ns, run, gang(1))
    eventually(lambda: expect.event(ns, run.pod, "spark-gang/executors"))

    # Settings that are only late still count while the job waits.
    webhook.review(submission.config_maps[0])
    group_of(ns, run, gang(3))


def hook_and_flags(values, kubernetes):
    objects = render(values, kubernetes=kubernetes)
    (configuration,) = of_kind("MutatingWebhookConfiguration", objects)
    (deployment,) = of_kind("Deployment", objects)
    arguments = deployment["spec"]["template"]["spec"]["containers"][0]["args"]
    flags = [flag for flag in arguments if flag.startswith("--read-settings")]
    return HOOK in [hook["name"] for hook in configuration["webhooks"]], flags


def test_without_the_hook_no_job_waits_for_it(serve, ns):
    off = (False, ["--read-settings=false"])
    assert hook_and_flags({"readSettings": False}, "1.34.0") == off
    assert hook_and_flags({}, "1.27.0") == off
    assert hook_and_flags({}, "1.28.0") in [(True, []), (True, ["--read-settings=true"])]
    webhook = serve(*off[1], chart=Chart(ns.cluster, {"readSettings": False}))
    run = jobs.submit(ns, THREE)
    webhook.settle()
    assert not note_on(expect.one_group(ns, run.native_group, reserves=gang(1)))


def test_a_secret_in_the_settings_goes_no_further(serve, ns):
    webhook = serve("--log-level=debug")
    secret = "hunter2"
    beside = THREE | {
        "spark.hadoop.fs.s3a.secret.key": secret,
        "spark.executorEnv.PASSWORD": secret,
        "spark.kubernetes.executor.label.token": secret,
        EXECUTOR_ANNOTATION + "example.com/token": secret,
        f"spark.example.{secret}": "in a key",
    }
    env = [{"name": "PASSWORD", "value": secret}]
    template = pod_template({"name": "spark", "env": env, "args": [secret]})
    template["metadata"] = {"annotations": {"example.com/token": secret}}
    group_of(ns, jobs.submit(ns, beside, template), gang(3))

    reference = "${spark.hadoop.fs.s3a.secret.key}"
    in_a_request = pod_template({"name": "spark", "resources": {"requests": {GPU: secret}}})
    for conf, broken in [
        ({"spark.executor.memory": secret}, None),
        ({"spark.executor.instances": secret}, None),
        ({"spark.executor.memoryOverhead": reference}, None),
        ({"spark.kubernetes.executor.request.cores": reference}, None),
        ({"spark.master": f"spark://user:{secret}@standalone:7077"}, None),
        ({}, in_a_request),
        ({}, f"spec: [{secret}, *{secret}"),
        ({}, f'{{"spec": {secret}'),
    ]:
        group_of(ns, jobs.submit(ns, beside | conf, broken))
    webhook.settle()
    assert ns.events(), "settings that cannot be sized are reported"
    places = {
        "log": webhook.log.read_text(),
        "metrics": webhook.metrics(),
        "Events": json.dumps(ns.events()),
        "groups": json.dumps(ns.groups()),
    }
    leaks = {name: text for name, text in places.items() if secret in text}
    assert {k: text[max(text.index(secret) - 200, 0) :][:400] for k, text in leaks.items()} == {}


def test_no_other_config_map_reaches_us(webhook, ns):
    mark = ns.cluster.audit_mark()
    submission = jobs.Submission(ns, jobs.plain_run(), THREE)
    pod = [build.owner(submission.run.pod)]
    not_a_pod = [build.owner(ns.create(application(batchScheduler=None)))]
    settings, template = {SETTINGS_KEY: "spark.executor.instances=9"}, {TEMPLATE_KEY: "spec: {}"}
    for name, owners, data in [
        ("passwords", None, {"password": "hunter2"}),
        ("empty", pod, None),
        ("spark-drv-0-conf-map", None, settings),
        ("spark-drv-1-conf-map", not_a_pod, settings),
        ("spark-drv-2-conf-map", pod, {"core-site.xml": "<configuration/>"}),
        ("spark-drv-3-conf-map", pod, None),
        ("spark-drv-4-conf-map", pod, template),
        ("spark-drv-5-conf-map-copy", pod, settings),
        ("spark-exec-0-conf-map", pod, settings),
        ("job-hadoop-config", pod, settings),
        ("a-podspec-conf-map", None, template),
        ("b-podspec-conf-map", pod, settings),
        ("podspec", pod, template),
    ]:
        ns.create(build.config_map(name, owners, data))
    operated = Run(ns.create(application("operated")))
    label = "spark.kubernetes.driver.label."
    jobs.submit(ns, {label + key: value for key, value in operated.labels.items()}, run=operated)

    def reviews():
        pods = webhook.metric("admission_requests_total", hook="driver")
        applications = webhook.metric("admission_requests_total", hook="application")
        return webhook.metric("admission_requests_total") - pods - applications

    assert reviews() == 0
    submission.store_config_maps()
    ns.api.patch(submission.config_maps[0], {"metadata": {"labels": {"edited": "later"}}})
    assert reviews() == 1
    assert [call for call in webhook.calls(mark) if "/configmaps" in call["requestURI"]] == []


def test_only_what_may_concern_a_batch_scheduler_is_sent(webhook, ns):
    def is_sent(conf=None, template=None):
        before = webhook.metric("admission_requests_total", hook="settings")
        jobs.submit(ns, conf, template, Run())
        return webhook.metric("admission_requests_total", hook="settings") > before

    prefix = "spark.kubernetes."
    cases = {
        (prefix + "scheduler.name", "volcano"): True,
        (prefix + "driver.scheduler.name", "scheduler-plugins-scheduler"): True,
        (prefix + "driver.podTemplateFile", "driver.yaml"): True,
        (prefix + "driver.pod.featureSteps", "com.example.Step"): True,
        (prefix + "scheduler.name", "default-scheduler"): False,
        (prefix + "scheduler.name", "volcano-like"): False,
        (prefix + "driver.label.kueue.x-k8s.io/queue-name", "etl"): False,
        ("spark.hadoop.fs.s3a.secret.key", "volcano"): False,
    }
    assert {case: is_sent(dict([case])) for case in cases} == cases
    spark = {"name": "spark", "env": [{"name": "PASSWORD", "value": "hunter2"}], "resources": {}}
    assert not is_sent(template=pod_template(spark))
    assert is_sent(template=pod_template(spark, nodeSelector={"pool": "spot"}))


def test_a_forged_review_of_settings_changes_nothing(webhook, ns):
    waiting = jobs.Submission(ns, jobs.plain_run(), {"spark.executor.instances": "400"})
    started = jobs.Submission(ns, jobs.plain_run(), THREE, pod_template())
    ns.api.bind(started.run.pod, "big")
    ns.api.set_status(started.run.pod, phase="Running")
    webhook.settle()
    before = group_of(ns, started.run, gang(1))

    (greedy,) = waiting.config_maps
    owner = build.owner(waiting.run.pod)
    late_template, late = started.config_maps
    sidecar = json.dumps(pod_template({"name": "spark"}, build.container("large", "100")))
    forgeries = [
        build.merge(greedy, {"metadata": metadata})
        for metadata in [
            {"ownerReferences": [owner | {"uid": str(uuid.uuid4())}]},
            {"ownerReferences": [owner | {"uid": ""}]},
            {"ownerReferences": [{key: owner[key] for key in owner if key != "uid"}]},
            {"ownerReferences": [owner | {"name": "another-driver"}]},
            {"ownerReferences": None},
            {"name": "spark-drv-0123456789abcdef-conf-map"},
            {"name": late["metadata"]["name"]},
            {"namespace": "default"},
        ]
    ]
    forgeries.append(late | {"data": greedy["data"]})
    forgeries.append(late_template | {"data": {TEMPLATE_KEY: sidecar}})
    answers = [webhook.review(forged) for forged in forgeries]
    answers.append(webhook.review(greedy, dryRun=True))
    # An answer that differed would tell the forger which guess was right.
    assert [answer | {"uid": ""} for answer in answers] == [{"uid": "", "allowed": True}] * len(
        answers
    )
    webhook.settle()
    assert ns.api.reread(before) == before
    assert not note_on(ns.get(GROUP, waiting.run.native_group))

    webhook.review(greedy)
    group_of(ns, waiting.run, gang(400))
