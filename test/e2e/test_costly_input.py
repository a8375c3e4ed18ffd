"""Templates, settings, lists and names cost little memory and few series, whatever they hold."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import build, jobs
from harness.api import QUEUE
from harness.namespace import Namespace
from harness.offline import sanitized
from harness.process import REPO, eventually
from test_explain import run as explain
from test_settings import gang, group_of
from test_watches import PATIENCE, await_watches, cached

MIB = 2**20
ALIASES = (REPO / "test/fuzz/seeds/manifest/aliases.yaml").read_text()
COSTLY_TEMPLATES = {
    "aliases": ALIASES,
    "aliases of a long text": f"a: &a {'x' * 100_000}\nb: [{'*a,' * 500}]",
    "aliases as keys": f"a: &a {'x' * 100_000}\nb: [{'{*a : 1},' * 500}]",
    "empty mappings": f"a: [{'{},' * 12_000}]",
    "JSON that is not YAML": '{"a": "\\ud83d\\ude00", "b": [' + "{}," * 12_000 + "{}]}",
}


def peak(webhook):
    """The most memory that it has had. A sanitizer's own dwarfs ours, so then it is 0."""
    status = Path(f"/proc/{webhook.process.child.pid}/status").read_text()
    return 0 if sanitized() else int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024


def test_a_costly_template_is_left_out_and_its_owner_is_told(webhook, ns):
    before = peak(webhook)
    for name, template in COSTLY_TEMPLATES.items():
        # The hook gets only templates that may size or place executors.
        sent = template.replace('"b"', '"limits"') if "JSON" in name else f"{template}\n# limits"
        group_of(ns, jobs.submit(ns, template=sent), gang(2))
        assert peak(webhook) - before < 8 * MIB, name
    told = ["TemplateUnread"] * len(COSTLY_TEMPLATES)
    eventually(lambda: len(ns.events()) >= len(told))
    assert [event["reason"] for event in ns.events()] == told


def test_a_template_with_anchors_and_thousands_of_values_is_counted(webhook, ns):
    template = f"""
        unread: [{"{}," * 8000}]
        small: &small {{resources: {{requests: {{cpu: 1}}}}}}
        spec: {{containers: [{{name: spark}}, {{<<: *small, name: a}}, {{<<: *small, name: b}}]}}
    """
    before = peak(webhook)
    group_of(ns, jobs.submit(ns, template=template), gang(2, {"cpu": "3", "memory": "1408Mi"}))
    assert peak(webhook) - before < 8 * MIB


def test_many_references_to_one_long_setting_cost_little(webhook, ns):
    before = peak(webhook)
    names = ["memory", "memoryOverhead", "memoryOverheadFactor", "minMemoryOverhead", "cores"]
    keys = [f"spark.{role}.{name}" for role in ("driver", "executor") for name in names]
    keys += [f"spark.dynamicAllocation.{name}" for name in ("enabled", "minExecutors")]
    keys += [f"spark.kubernetes.executor.{name}.cores" for name in ("request", "limit")]
    keys += ["spark.executor.instances", "spark.kubernetes.resource.type", "spark.master"]
    keys += ["spark.kubernetes.memoryOverheadFactor", "spark.memory.offHeap.enabled"]
    group_of(ns, jobs.submit(ns, {"a": "${" + "k" * 900_000 + "}"} | dict.fromkeys(keys, "${a}")))
    assert peak(webhook) - before < 8 * MIB


def test_explain_refuses_aliases_that_expand_too_far():
    assert re.search(r"<stdin>:5: more than \d+ values", explain("-", stdin=ALIASES, status=2))


@pytest.fixture
def namespaces(cluster):
    made = [Namespace(cluster) for _ in range(8)]
    yield made
    for namespace in made:
        namespace.clear()


def test_lists_of_large_pods_take_little_memory(serve, proxy, namespaces):
    def start(*flags, **options):
        return serve(*flags, register=False, **options)

    def create(namespace):
        container = build.container("spark", env=[{"name": "A", "value": "x" * MIB}])
        namespace.create(build.Run().driver(containers=[container]))

    flag = "--namespaces=" + ",".join(each.name for each in namespaces)
    watching = start(flag)
    base = peak(watching)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, namespaces * 6))
    for webhook in (watching, start(flag)):
        eventually(lambda webhook=webhook: cached(webhook, "drivers") == 48)
        assert peak(webhook) - base < 8 * MIB

    webhook = start(proxy=proxy)
    await_watches(proxy)
    watches = set(proxy.watches)
    proxy.end_watches("/pods.*driver", expired=True)
    eventually(lambda: set(proxy.watches) - watches, PATIENCE)
    assert cached(webhook, "drivers") == 48
    assert peak(webhook) - base < 8 * MIB


def label_values(webhook, label):
    return set(re.findall(rf'^spark_gang_queue_.*\b{label}="([^"]*)"', webhook.metrics(), re.M))


def test_queues_that_tenants_name_share_one_series(serve, ns, clock):
    webhook = serve(register=False, env=clock.env)
    for number in range(3):
        jobs.start(ns, jobs.plain_run(f"missing-{number}"))
        asks = {"yunikorn.apache.org/queue": f"root.q{number}"}
        jobs.start(ns, build.Run(None, "yunikorn", None, asks))
    clock.run_ahead(120)

    def others(name, scheduler):
        return webhook.metric(f"queue_jobs_{name}", queue="(other)", scheduler=scheduler)

    eventually(lambda: (others("stuck", "Volcano"), others("waiting", "YuniKorn")) == (3, 3))
    stored = {queue["metadata"]["name"] for queue in ns.api.list(QUEUE)}
    assert label_values(webhook, "queue") == stored | {"(other)"}


def test_only_resources_that_are_offered_have_series(serve, ns):
    webhook = serve(register=False)
    asked = {"cpu": "1", "nvidia.com/gpu": "2", "example.com/made-up": "1"}
    ns.create(build.group("foreign", phase="Inqueue", queue="other", minResources=asked))
    eventually(lambda: webhook.metric("queue_reserved", resource="nvidia.com/gpu") == 2)
    assert label_values(webhook, "resource") == {"cpu", "memory", "nvidia.com/gpu"}
