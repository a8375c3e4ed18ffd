"""What the chart renders, as the API server and promtool judge it."""

import base64
import json
import re
import subprocess

import pytest
import yaml
from harness import build
from harness.api import POD, WEBHOOK_CONFIGURATION, Api, ApiError, Kind
from harness.chart import Chart
from harness.control_plane import load_yaml
from harness.process import REPO, eventually, require
from harness.webhook import BINARY

CHART = REPO / "charts/spark-gang"
PEM = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
ON = {"enabled": True}
EVERYTHING = {
    "namespaces": ["default"],
    "hostNetwork": True,
    "listenAddress": "::",
    "ports": {"webhook": 9443},
    "image": {"digest": "sha256:" + "0" * 64},
    "imagePullSecrets": [{"name": "registry"}],
    "tolerations": [{"operator": "Exists"}],
    "podLabels": {"team": "data"},
    "extraEnv": [{"name": "NO_PROXY", "value": "*"}],
    "certificates": {
        "mode": "secret",
        "secret": {"name": "mine", "caBundle": PEM},
        "clientCA": {"configMap": "callers"},
    },
    "networkPolicy": {**ON, "webhookFrom": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]},
    "monitoring": {"dashboard": ON},
}


def run(*argv, stdin=None):
    require(argv[0])
    return subprocess.run(argv, input=stdin, capture_output=True, text=True, check=False)


def template(values, kubernetes="1.34.0", release="trial", namespace="default", cluster=None):
    """With a cluster the chart can look objects up, as in `helm install`."""
    flags = [f"--namespace={namespace}", f"--kube-version={kubernetes}", "--values=-"]
    if cluster:
        flags += ["--dry-run=server", f"--kubeconfig={cluster.kubeconfig}"]
    return run("helm", "template", release, CHART, *flags, stdin=json.dumps(values))


def render(values, **options):
    helm = template(values, **options)
    assert helm.returncode == 0, helm.stderr
    return load_yaml(helm.stdout)


def of_kind(kind, objects):
    return [obj for obj in objects if obj["kind"] == kind]


def hooks(objects):
    return of_kind(WEBHOOK_CONFIGURATION.kind, objects)[0]["webhooks"]


def own_pod(chart):
    pod = chart.one("Deployment")["spec"]["template"]
    return build.merge(pod, {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "replica"}})


@pytest.mark.parametrize("mode", ["selfManaged", "certManager"])
def test_a_sync_has_no_key_or_bundle_to_fight_over(mode):
    first, second = (template({"certificates": {"mode": mode}}).stdout for _ in range(2))
    assert first == second
    objects = load_yaml(first)
    assert not of_kind("Secret", objects)
    assert [set(hook["clientConfig"]) for hook in hooks(objects)] == [{"service"}] * 6


def test_a_users_own_ca_reaches_every_hook():
    bundles = [hook["clientConfig"]["caBundle"] for hook in hooks(render(EVERYTHING))]
    assert bundles == [base64.b64encode(PEM.encode()).decode()] * 6


def test_cert_manager_issues_what_is_mounted_and_injected():
    objects = render({"certificates": {"mode": "certManager"}})
    (configuration,) = of_kind(WEBHOOK_CONFIGURATION.kind, objects)
    source = configuration["metadata"]["annotations"]["cert-manager.io/inject-ca-from"]
    specs = {
        kind: {obj["metadata"]["name"]: obj["spec"] for obj in of_kind(kind, objects)}
        for kind in ("Certificate", "Issuer")
    }
    leaf = specs["Certificate"][source.removeprefix("default/")]
    (volume,) = of_kind("Deployment", objects)[0]["spec"]["template"]["spec"]["volumes"]
    service = hooks(objects)[0]["clientConfig"]["service"]
    assert volume["secret"]["secretName"] == leaf["secretName"]
    assert leaf["dnsNames"] == [f"{service['name']}.{service['namespace']}.svc"]

    ca_secret = specs["Issuer"][leaf["issuerRef"]["name"]]["ca"]["secretName"]
    (root,) = (spec for spec in specs["Certificate"].values() if spec["secretName"] == ca_secret)
    assert root["isCA"]
    assert "selfSigned" in specs["Issuer"][root["issuerRef"]["name"]]


@pytest.mark.parametrize(
    ("values", "hint"),
    [
        ({"replicaCount": 3}, "replicaCount"),
        ({"reservation": "half"}, "reservation"),
        ({"flowSchema": {"shares": 0}}, "shares"),
        ({"namespaces": ["a,b"]}, "namespaces"),
        ({"schedulerNames": {"volcano": ['x" || true']}}, "volcano"),
        ({"hostNetwork": True}, "set ports.webhook"),
        ({"ports": {"health": 10250}}, "are the same"),
        ({"podLabels": {"spark-role": "driver"}}, "could not start"),
        ({"certificates": {"mode": "secret", "secret": {"caBundle": PEM}}}, "secret.name"),
        ({"certificates": {"mode": "secret", "secret": {"name": "mine"}}}, "secret.caBundle"),
        (
            {
                "certificates": {"mode": "secret", "secret": {"name": "mine"}},
                "webhook": {"annotations": {"admissions.enforcer/disabled": "true"}},
            },
            "secret.caBundle",
        ),
    ],
)
def test_values_that_cannot_work_are_refused(values, hint):
    helm = template(values)
    assert helm.returncode != 0
    assert hint in helm.stderr


@pytest.mark.parametrize(
    ("values", "kubernetes", "timeouts"),
    [
        ({}, "1.34.0", [2, 4]),
        ({"webhook": {"timeoutSeconds": 1}}, "1.34.0", [1, 1]),
        ({}, "1.27.0", [2]),
    ],
)
def test_the_hooks_that_see_jobs_with_no_scheduler_are_brief(values, kubernetes, timeouts):
    rendered = hooks(render(values, kubernetes=kubernetes))
    names = ("applications.", "unmarked.")
    assert [h["timeoutSeconds"] for h in rendered if h["name"].startswith(names)] == timeouts


@pytest.mark.parametrize(
    ("values", "kubernetes", "suffixes"),
    [
        ({}, "1.30.0", ["grouped"]),
        ({"webhook": {"failurePolicy": "Ignore"}}, "1.30.0", []),
        ({"kueue": ON}, "1.30.0", ["counted", "gated-only", "grouped"]),
        ({"kueue": ON, "audit": True}, "1.30.0", ["gated-only"]),
        ({"kueue": ON, "admissionPolicies": False}, "1.30.0", []),
        ({"kueue": ON}, "1.29.9-eks-1", []),
    ],
)
def test_admission_policies_come_where_they_can(values, kubernetes, suffixes):
    policies = of_kind("ValidatingAdmissionPolicy", render(values, kubernetes=kubernetes))
    names = [policy["metadata"]["name"].removeprefix("trial-spark-gang-") for policy in policies]
    always = ["suspend-only"] if policies else []
    assert sorted(names) == sorted(suffixes + always)


def test_old_clusters_get_no_field_they_lack():
    text = template({}, kubernetes="1.24.17-eks-1").stdout
    assert WEBHOOK_CONFIGURATION.kind in text
    assert "matchConditions" not in text
    assert "unhealthyPodEvictionPolicy" not in text


@pytest.mark.parametrize(
    ("kubernetes", "version", "shares"),
    [
        ("1.24.0", "v1beta2", "assuredConcurrencyShares"),
        ("1.25.16-eks-1", "v1beta2", "assuredConcurrencyShares"),
        ("1.26.0-gke.1", "v1beta3", "nominalConcurrencyShares"),
        ("1.28.15", "v1beta3", "nominalConcurrencyShares"),
        ("1.29.0-eks-1", "v1", "nominalConcurrencyShares"),
        ("1.34.0", "v1", "nominalConcurrencyShares"),
    ],
)
def test_flow_control_has_the_newest_version_that_is_served(kubernetes, version, shares):
    objects = render({"flowSchema": {"shares": 7}}, kubernetes=kubernetes)
    (schema,), (level,) = (
        of_kind(k, objects) for k in ("FlowSchema", "PriorityLevelConfiguration")
    )
    assert schema["apiVersion"] == level["apiVersion"] == f"flowcontrol.apiserver.k8s.io/{version}"
    assert level["spec"]["limited"].keys() == {shares, "limitResponse"}
    assert level["spec"]["limited"][shares] == 7


def priority_level(cluster, token, path):
    """The name of the level whose seats this caller's GET takes."""
    caller = Api(cluster.url, cluster.cert, token)
    uid = caller.http.get(cluster.url + path, timeout=70).headers[
        "X-Kubernetes-PF-PriorityLevel-UID"
    ]
    levels = cluster.api.list(Kind("flowcontrol.apiserver.k8s.io/v1", "PriorityLevelConfiguration"))
    return next(level["metadata"]["name"] for level in levels if level["metadata"]["uid"] == uid)


@pytest.mark.parametrize("path", [POD.path(), POD.path("default", "driver"), "/apis"])
def test_only_our_service_account_has_our_seats(cluster, chart, path):
    seatless = Chart(cluster, {"flowSchema": {"enabled": False}}, release="seatless")
    assert not [obj for obj in seatless.objects if obj["apiVersion"].startswith("flowcontrol.")]
    assert priority_level(cluster, chart.token(), path) == "spark-gang"
    assert priority_level(cluster, seatless.token(), path) == "workload-low"


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["defaults", "everything"])
def test_the_api_server_accepts_every_object_of_the_longest_release_name(cluster, api, values):
    version = api.request("GET", "/version").json()["gitVersion"]
    for obj in render(values, release="r" * 53, kubernetes=version, cluster=cluster):
        assert api.create(obj, dryRun="All", fieldValidation="Strict")["kind"] == obj["kind"]


def test_our_pods_meet_the_restricted_profile(api, ns, chart):
    restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
    api.patch(ns.object, {"metadata": {"labels": restricted}})
    eventually(lambda: "PodSecurity" in refusal(ns, build.pod("careless")))
    assert not refusal(ns, own_pod(chart))
    objects = render({}, cluster=ns.cluster)
    assert not refusal(ns, of_kind("Pod", objects)[0])
    hand_back = of_kind("Job", objects)[0]["spec"]["template"]
    assert not refusal(ns, build.resource(POD, "hand-back", spec=hand_back["spec"]))


def test_the_hand_back_job_has_its_own_way_out_and_few_rights(cluster):
    objects = render(EVERYTHING, cluster=cluster)
    hook = [obj for obj in objects if obj["metadata"]["name"].endswith("-handback")]
    (job,), (policy,), (role,) = (of_kind(kind, hook) for kind in ("Job", "NetworkPolicy", "Role"))
    (usual,) = (obj for obj in of_kind("NetworkPolicy", objects) if obj is not policy)
    labels = job["spec"]["template"]["metadata"]["labels"].items()
    assert policy["spec"]["podSelector"]["matchLabels"].items() <= labels
    assert policy["spec"]["egress"] == usual["spec"]["egress"]
    assert not of_kind("Service", objects)[0]["spec"]["selector"].items() <= labels
    assert not of_kind("ClusterRole", hook)
    assert {rule["resources"][0]: rule["verbs"] for rule in role["rules"]} == {
        "pods": ["get", "list"],
        "sparkapplications": ["get", "list", "patch"],
        "sparkconnects": ["get", "list"],
        "podgroups": ["get", "list", "create", "patch", "delete"],
    }


def test_the_hand_back_job_is_confined_as_the_replicas_are(cluster):
    policies = of_kind("ValidatingAdmissionPolicy", render({"kueue": ON}, cluster=cluster))
    names = {policy["metadata"]["name"].removeprefix("trial-spark-gang-") for policy in policies}
    assert {"handback-gated-only", "handback-suspend-only"} <= names


def refusal(ns, obj):
    try:
        ns.create(obj, dryRun="All")
    except ApiError as error:
        return error.message
    return ""


@pytest.fixture
def outage(cluster):
    """outage(chart) registers the chart's hooks at an address that only gives errors."""
    charts = []

    def begin(chart):
        charts.append(chart)
        chart.register(cluster.url)

    yield begin
    for chart in charts:
        chart.unregister()


def test_every_pod_that_asks_for_a_scheduler_is_refused_in_an_outage(chart, ns, outage):
    outage(chart)
    schedulers = ["volcano", "yunikorn", "scheduler-plugins-scheduler"]
    labels = ["scheduling.x-k8s.io/pod-group"]
    annotations = [
        build.GROUP_NAME,
        "scheduling.volcano.sh/group-name",
        "yunikorn.apache.org/task-groups",
        "yunikorn.apache.org/task-group-name",
        "spark-gang/executors",
    ]
    runs = [build.Run(scheduler=name) for name in schedulers]
    runs += [build.Run(labels={key: "x"}) for key in labels]
    runs += [build.Run(annotations={key: "x"}) for key in annotations]
    for pod in [run.driver() for run in runs] + [run.executor() for run in runs]:
        assert "pods.spark-gang.internal" in refusal(ns, pod), pod


def test_our_outage_blocks_nothing_else(chart, ns, outage):
    outage(chart)
    app = ns.create(build.application())
    objects = [
        own_pod(chart),
        build.pod("not-spark", schedulerName="volcano"),
        build.group("spark-spark-pi-pg", [build.owner(app)]),
    ]
    if "matchConditions" in hooks(chart.objects)[0]:
        objects += [build.Run().driver(), build.Run(annotations={"team": "data"}).executor()]
        for label in (build.APP_NAME, build.APACHE_APP_NAME, "sparkoperator.k8s.io/connect-name"):
            run = build.Run(labels={label: "x"})
            objects += [run.driver(), run.executor()]
        objects.append(run.driver(labels={"spark-role": "connect-server"}))
    for obj in objects:
        assert not refusal(ns, obj)


def may(chart, verb, resource, namespace="", name=""):
    resource, _, group = resource.partition(".")
    asked = {"verb": verb, "group": group, "resource": resource}
    asked |= {"namespace": namespace, "name": name}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    review = {"spec": {"user": chart.user, "resourceAttributes": asked}}
    return chart.cluster.api.request("POST", path, review).json()["status"]["allowed"]


def test_rights_to_secrets_and_hooks_are_limited_by_name(chart):
    configurations = "mutatingwebhookconfigurations.admissionregistration.k8s.io"
    eventually(lambda: may(chart, "update", "secrets", chart.namespace, "spark-gang-ca"))
    eventually(lambda: may(chart, "patch", configurations, name="spark-gang"))
    assert not may(chart, "get", "secrets", chart.namespace, "another")
    assert not may(chart, "list", "secrets", chart.namespace)
    assert not may(chart, "create", "secrets", "default")
    assert not may(chart, "patch", configurations, name="another")
    assert not may(chart, "get", "configmaps", "default")
    assert not may(chart, "patch", "pods", "default")


def test_namespaces_limit_both_hooks_and_rights(cluster, ns, outage):
    chart = Chart(cluster, {"namespaces": [ns.name]}, release="limited")
    outage(chart)
    driver = build.Run(scheduler="volcano").driver()
    assert refusal(ns, driver)
    cluster.api.create(build.merge(driver, {"metadata": {"namespace": "default"}}), dryRun="All")
    eventually(lambda: may(chart, "create", "podgroups.scheduling.volcano.sh", ns.name))
    assert not may(chart, "create", "podgroups.scheduling.volcano.sh", "default")
    assert not may(chart, "list", "pods")


def test_audit_mode_can_neither_block_nor_write(cluster, ns, outage):
    chart = Chart(cluster, {"audit": True}, release="auditor")
    outage(chart)
    assert "--audit" in chart.pod_spec["containers"][0]["args"]
    assert not refusal(ns, build.Run(scheduler="volcano").driver())
    eventually(lambda: may(chart, "list", "podgroups.scheduling.volcano.sh"))
    for verb in ("create", "patch", "delete"):
        assert not may(chart, verb, "podgroups.scheduling.volcano.sh", ns.name)


@pytest.fixture(scope="module")
def monitoring():
    """The rendered alert rules, and the dashboard's queries."""
    objects = render({"monitoring": {"serviceMonitor": ON, "alerts": ON, "dashboard": ON}})
    dashboard = json.loads(of_kind("ConfigMap", objects)[0]["data"]["spark-gang.json"])
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    return of_kind("PrometheusRule", objects)[0]["spec"], queries


def promtool(*arguments, stdin=None):
    result = run("promtool", *arguments, stdin=stdin)
    assert result.returncode == 0, result.stdout + result.stderr


def test_promtool_accepts_the_rules_and_the_dashboards_queries(monitoring, tmp_path):
    alerts, queries = monitoring
    panels = [{"record": f"panel{n}", "expr": query} for n, query in enumerate(queries)]
    rules = {"groups": [*alerts["groups"], {"name": "dashboard", "rules": panels}]}
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules).replace("$__rate_interval", "5m"))
    promtool("check", "rules", tmp_path / "rules.yaml")


# For each alert: a series, and its values by the minute when all is well and when it is not.
SYMPTOMS = {
    "Down": ("up{}", "1+0x40", "0+0x40"),
    "AdmissionsFailing": ('admission_requests_total{result="error",}', "5+0x40", "0+9x40"),
    "AdmissionsSlow": ('admission_duration_seconds_bucket{le="1",}', "0+60x40", "0+0x40"),
    "RefusingRequests": ('refused_total{reason="x",}', "5+0x40", "0+1x40"),
    "GroupWritesFailing": ('group_writes_total{result="error",}', "5+0x40", "0+1x40"),
    "CacheStale": ('watch_last_contact_timestamp_seconds{kind="x",}', "0+60x40", "0+0x40"),
    "CertificateExpiring": ("certificate_expiry_timestamp_seconds{}", "86400+0x40", "3600+0x40"),
    "CertificateNotLoading": ('certificate_loads_total{result="error",}', "1+0x40", "_x20 1+0x20"),
    "JobStuck": ('queue_jobs_stuck{scheduler="Volcano",queue="x",}', "0+0x40", "1+0x40"),
}
BACKGROUND = {
    'admission_requests_total{result="patched",}': "0+60x40",
    'admission_duration_seconds_bucket{le="5",}': "0+60x40",
    'admission_duration_seconds_bucket{le="+Inf",}': "0+60x40",
}


def alert_case(broken):
    """A promtool test in which only the named alert, or none, must fire."""
    series = BACKGROUND | {
        name: bad if alert == broken else good for alert, (name, good, bad) in SYMPTOMS.items()
    }
    target = 'job="trial-spark-gang",namespace="default"}'
    inputs = [
        {"series": ("" if name == "up{}" else "spark_gang_") + name[:-1] + target, "values": values}
        for name, values in series.items()
    ]
    firing = [{"labels": f'{{alertname="SparkGang{broken}"}}', "value": 1}] if broken else []
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    check = {"expr": query, "eval_time": "40m", "exp_samples": firing}
    return {"interval": "1m", "input_series": inputs, "promql_expr_test": [check]}


def test_each_alert_fires_on_its_symptom_alone(monitoring, tmp_path):
    alerts, _ = monitoring
    assert len(alerts["groups"][0]["rules"]) == len(SYMPTOMS)
    cases = {"rule_files": ["rules.yaml"], "tests": [alert_case(a) for a in [None, *SYMPTOMS]]}
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(alerts))
    (tmp_path / "cases.yaml").write_text(yaml.safe_dump(cases))
    promtool("test", "rules", tmp_path / "cases.yaml")


def test_promtool_accepts_the_metrics_and_all_that_we_chart_exist(monitoring, webhook, ns):
    run = build.Run(ns.create(build.application()))
    ns.create(run.executor(ns.create(run.driver())))
    metrics = webhook.metrics()
    promtool("check", "metrics", stdin=metrics)
    used = set(re.findall(r"\b(?:spark_gang|process)_\w+", json.dumps(monitoring)))
    served = set(re.findall(r"^\w+", metrics, re.MULTILINE))
    assert used & served
    # A counter of trouble is served only once there has been some.
    program = BINARY.read_bytes()
    assert [name for name in used - served if f"{name}\0".encode() not in program] == []
