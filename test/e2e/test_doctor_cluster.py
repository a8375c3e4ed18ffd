"""`doctor` on queues, the scheduler's configuration and the webhook's registration."""

import base64
import secrets
import subprocess

import pytest
import yaml
from harness import build, jobs
from harness.api import QUEUE, WEBHOOK_CONFIGURATION, Kind
from harness.namespace import Namespace
from harness.process import eventually
from harness.saved import REFUSED
from harness.webhook import BINARY
from test_doctor_support import Doctor, start_job

CONFIG_MAP = Kind("v1", "ConfigMap")
DEPLOYMENT = Kind("apps/v1", "Deployment")
ENDPOINT_SLICE = Kind("discovery.k8s.io/v1", "EndpointSlice")

PRIORITY, CONFORMANCE = {"name": "priority"}, {"name": "conformance"}
GANG = {"name": "gang", "enableJobStarving": False}
CAPACITY = {"name": "capacity", "enableHierarchy": True}
FIRST_TIER = [PRIORITY, GANG, CONFORMANCE, CAPACITY]
ACTIONS = "enqueue, allocate, backfill, reclaim"
CONFIG_KEY = "volcano-scheduler.conf"
# It names reclaim and capacity, and yet no executor ever reclaims.
LOOKS_RIGHT = """\
actions: enqueue, allocate, preempt, reclaim, backfill
tiers:
- plugins:
  - name: priority
  - name: gang
    enablePreemptable: false
  - name: conformance
- plugins:
  - name: overcommit
  - name: drf
    enablePreemptable: false
  - name: predicates
  - name: capacity
    enableHierarchy: true
  - name: nodeorder
  - name: binpack
"""


@pytest.fixture
def doctor(ns):
    return Doctor(ns)


def store_scheduler(ns, release, text):
    """Stores a scheduler's Deployment, and the ConfigMap that is returned."""
    labels = {"app": "volcano-scheduler"}
    pod = {
        "containers": [{"name": "main", "image": f"example.com:5000/vc-scheduler:{release}"}],
        "volumes": [{"name": "conf", "configMap": {"name": "batch-scheduler-configmap"}}],
    }
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    ns.create(build.resource(DEPLOYMENT, "batch-scheduler", labels, spec=spec))
    data = {CONFIG_KEY: text, "other": "kept"}
    return ns.create(build.resource(CONFIG_MAP, "batch-scheduler-configmap", data=data))


def scheduler_conf(actions=ACTIONS, tiers=(FIRST_TIER,)):
    return {"actions": actions, "tiers": [{"plugins": plugins} for plugins in tiers]}


def stored_text(ns):
    return ns.get(CONFIG_MAP, "batch-scheduler-configmap")["data"][CONFIG_KEY]


@pytest.fixture
def volcano(ns):
    """volcano(...) stores a scheduler, by default with a configuration that works."""

    def install(release="v1.12.1", text=None, **settings):
        return store_scheduler(ns, release, text or yaml.safe_dump(scheduler_conf(**settings)))

    yield install
    ns.api.delete_all(DEPLOYMENT, ns.name)


def amount(cpu):
    return {"cpu": str(cpu), "memory": f"{cpu}Gi"}


def hierarchy(ns, **changes):
    """A parent of 30 cpu whose children deserve 12 and 18. Keywords change a queue's spec."""

    def queue(name, **spec):
        return ns.queue(name, **spec | changes.get(name, {}))

    parent = queue("parent", capability=amount(30), deserved=amount(30))
    a = queue("a", parent=parent, capability=amount(20), deserved=amount(12))
    b = queue("b", parent=parent, capability=amount(30), deserved=amount(18))
    return parent, a, b


def start_sixteen(ns, name, queue, running):
    """A driver and 7 executors of 2 cpu and 2Gi each."""
    role = {"cores": 2, "memory": "1664m"}
    app = build.application(
        name,
        driver=role,
        executor={**role, "instances": 7},
        batchSchedulerOptions={"queue": queue, "resources": amount(16)},
    )
    state = {} if running else {"node": None, "phase": "Pending"}
    return start_job(ns, app, 7, pods=amount(2), minResources=amount(16), **state)


def test_the_stuck_hierarchy(ns, doctor, volcano):
    volcano()
    parent, a, b = hierarchy(ns)
    elsewhere = Namespace(ns.cluster)
    try:
        start_sixteen(elsewhere, "a", a, running=True)
        start_sixteen(ns, "b", b, running=False)
        stuck = doctor.only(
            "pending-group",
            f'queue "{parent}" has 14 of its 30 cpu free, and the job needs 16',
            f'queue "{a}" reserves more than its share',
            f"{a} spark-gang/reservation=elastic",
        )
        assert doctor.findings("-A") == [stuck]

        # Without the webhook the new mode is applied by hand, and then there is room.
        doctor.apply(stuck)
        Doctor(elsewhere).cure("wrong-size", "needs cpu 4, memory 4Gi")
        assert doctor.findings() == []
    finally:
        elsewhere.clear()


def test_the_arithmetic_counts_what_other_workloads_use_or_are_promised(ns, doctor):
    queue = ns.queue("q", capability={"cpu": "8"})
    ns.create(build.group("promised", queue=queue, minResources={"cpu": "4"}, phase="Inqueue"))
    ns.create(build.group("grown", queue=queue, minResources={"cpu": "1"}, phase="Running"))
    ns.create(build.group("waiting", queue=queue, minResources={"cpu": "5"}, phase="Pending"))
    for i in range(3):
        ns.create(build.pod(f"w{i}", None, {build.GROUP_NAME: "grown"}, nodeName="big"))
    start_job(ns, build.application(queue=queue), node=None, phase="Pending")
    # 4 are promised and 3 in use, of which "grown" reserves only 1.
    doctor.only("pending-group", "warning", "has 1 of its 8 cpu free, and the job needs 2")


def test_a_wait_that_a_left_over_group_causes(ns, doctor):
    queue = ns.queue("q", capability={"cpu": "3"})
    jobs.finish(ns, start_job(ns, build.application("old", queue), phase="Inqueue"))
    start_job(ns, build.application(queue=queue), node=None, phase="Pending")
    finished, pending = doctor.findings()
    assert "groups of ended jobs hold the rest" in pending["message"]
    doctor.apply(finished)
    assert doctor.findings() == []


def test_a_group_that_can_never_be_enqueued(ns, doctor):
    ns.queue("greedy", guarantee={"resource": {"cpu": "990"}})
    run = jobs.start_with_feature_step(ns, minResources={"cpu": "11"}, phase="Pending")
    words = ["error", run.native_group, "guarantee", "needs 11", "never"]
    doctor.only("pending-group", *words, arguments=["--protect-drivers=false"])


def test_a_group_that_has_room_and_still_waits(ns, doctor, clock):
    ns.api.set_status(start_job(ns, node=None, phase="Pending").group, **REFUSED)
    assert doctor.findings() == []
    clock.run_ahead(60)
    Doctor(ns, env=clock.env).only("pending-group", "error", "has room")


def test_volcanos_defaults_are_healthy_and_evict_no_driver(ns, doctor, volcano):
    tiers = [[PRIORITY, {"name": "gang"}, CONFORMANCE], [{"name": "proportion"}]]
    volcano(actions="enqueue, allocate, backfill", tiers=tiers)
    jobs.start_with_feature_step(ns, phase="Inqueue")
    assert doctor.findings() == []


@pytest.mark.parametrize(
    "settings", [{}, {"release": "v1.15.1", "actions": "enqueue, allocate, gangreclaim, reclaim"}]
)
def test_configurations_under_which_reclaim_works(ns, doctor, volcano, settings):
    volcano(**settings)
    hierarchy(ns)
    assert doctor.findings() == []


def plugin(name, **switches):
    return {"name": name, **switches}


NEWER = "enqueue, allocate, backfill, gangreclaim, reclaim"
PREEMPTS = f"{ACTIONS}, preempt"
DRF, PDB, QUOTA = plugin("drf"), plugin("pdb"), plugin("resourcequota")
OVERCOMMIT, PROPORTION = plugin("overcommit"), plugin("proportion")
EXTENDER = plugin("extender", arguments={"extender.reclaimableVerb": "reclaimable"})


@pytest.mark.parametrize(
    ("release", "before", "after", "words"),
    [
        ("v1.12.1", "enqueue, allocate, backfill", ACTIONS, "lacks reclaim"),
        ("v1.12.1", "enqueue, allocate, backfill, gangreclaim", ACTIONS, "lacks before 1.15"),
        ("v1.15.1", "enqueue,allocate,backfill", NEWER, "adds gangreclaim"),
        ("v1.15.1", ACTIONS, NEWER, "while a pod fits a node"),
        ("v1.15.1", f"{ACTIONS}, gangreclaim", NEWER, "reclaim comes first"),
        ("v1.15.1", "enqueue, allocate, backfill, gangreclaim", NEWER, "gangreclaim alone"),
    ],
)
def test_the_fix_for_actions(ns, doctor, volcano, release, before, after, words):
    volcano(release, actions=before)
    hierarchy(ns)
    doctor.cure("reclaim-config", f"ConfigMap {ns.name}/batch-scheduler-configmap", words)
    assert yaml.safe_load(stored_text(ns)) == scheduler_conf(after)


@pytest.mark.parametrize(
    ("actions", "before", "after", "words"),
    [
        (ACTIONS, [[PRIORITY, plugin("gang"), CONFORMANCE, CAPACITY]], [FIRST_TIER], "to gang"),
        (ACTIONS, [[GANG, CONFORMANCE, CAPACITY]], [FIRST_TIER], "adds priority"),
        (
            ACTIONS,
            [[PRIORITY | {"enableJobStarving": False}, CAPACITY]],
            [[PRIORITY | {"enableJobStarving": True}, CAPACITY]],
            "only priority",
        ),
        (ACTIONS, [FIRST_TIER[:3], [CAPACITY]], [FIRST_TIER], "(gang, conformance) overrule"),
        (ACTIONS, [[PRIORITY, GANG, CAPACITY, CONFORMANCE]], [FIRST_TIER], "(conformance)"),
        (
            ACTIONS,
            [FIRST_TIER, [DRF, PDB, EXTENDER]],
            [[*FIRST_TIER[:3], PDB, EXTENDER, CAPACITY], [DRF]],
            "(pdb, extender)",
        ),
        (
            ACTIONS,
            [FIRST_TIER[:3], [OVERCOMMIT, CAPACITY, QUOTA]],
            [[*FIRST_TIER[:3], QUOTA, CAPACITY], [OVERCOMMIT]],
            "overcommit is then no longer asked",
        ),
        (
            ACTIONS,
            [[OVERCOMMIT, *FIRST_TIER]],
            [[OVERCOMMIT | {"enableJobEnqueued": False}, *FIRST_TIER]],
            "borrowed room",
        ),
        (ACTIONS, [FIRST_TIER, [PROPORTION, DRF]], [FIRST_TIER, [DRF]], "conflicts"),
        (
            ACTIONS,
            [[PRIORITY, CAPACITY | {"enableReclaimable": False}]],
            [[PRIORITY, CAPACITY | {"enableReclaimable": True}]],
            "no say",
        ),
        (
            PREEMPTS,
            [[PRIORITY | {"enablePreemptable": False}, *FIRST_TIER[1:]]],
            [[PRIORITY | {"enablePreemptable": True}, *FIRST_TIER[1:]]],
            "of its own job",
        ),
        (
            PREEMPTS,
            [[PRIORITY], FIRST_TIER[1:]],
            [[GANG, CONFORMANCE, PRIORITY, CAPACITY]],
            "of its own job",
        ),
    ],
)
def test_the_fix_for_plugins(ns, doctor, volcano, actions, before, after, words):
    volcano(actions=actions, tiers=before)
    hierarchy(ns)
    doctor.cure("reclaim-config", words)
    assert yaml.safe_load(stored_text(ns)) == scheduler_conf(actions, after)


def test_the_printed_fix_changes_no_more_than_it_must(ns, doctor, volcano):
    stored = volcano("v1.15.1", LOOKS_RIGHT)
    hierarchy(ns)
    doctor.apply({"fix": doctor.run().stdout.split("fix: ")[1].splitlines()[0]})
    assert doctor.findings() == []
    capacity = "  - name: capacity\n    enableHierarchy: true\n"
    conformance = "  - name: conformance\n"
    expected = LOOKS_RIGHT.replace(" reclaim", " gangreclaim, reclaim").replace(capacity, "")
    expected = expected.replace(
        conformance, f"    enableJobStarving: false\n{conformance}{capacity}"
    )
    assert ns.api.reread(stored)["data"] == {CONFIG_KEY: expected, "other": "kept"}


def test_the_fix_keeps_every_value_and_its_type(ns, doctor, volcano):
    texts = ["no", "1", "", "null", "it's $(x) `y`", "a: b #c", "two\nlines", "é\x1b", "2001-01-01"]
    texts.append("a\nkind: List\nitems: []")
    arguments = {"factor": 1.0, "tenth": 0.1, "weight": 10, "on": True, "none": None, "all": texts}
    conf = scheduler_conf("enqueue, allocate, backfill", [FIRST_TIER, [plugin("x", arguments={})]])
    conf["configurations"] = [plugin("allocate", arguments=arguments)]
    volcano(text=yaml.safe_dump(conf, sort_keys=False))
    hierarchy(ns)
    doctor.cure("reclaim-config")
    assert repr(yaml.safe_load(stored_text(ns))) == repr(conf | {"actions": ACTIONS})


def test_the_fix_fails_once_the_configuration_has_changed(ns, doctor, volcano):
    stored = volcano(text=LOOKS_RIGHT)
    hierarchy(ns)
    finding = doctor.only("reclaim-config")
    ns.api.patch(stored, {"data": {CONFIG_KEY: "# edited\n" + LOOKS_RIGHT}})
    with pytest.raises(AssertionError, match="has been modified"):
        doctor.apply(finding)


@pytest.mark.parametrize("tiers", [[], [None], [[PRIORITY, GANG, PROPORTION]]])
def test_shares_without_the_capacity_plugin(ns, doctor, volcano, tiers):
    volcano(tiers=tiers)
    ns.queue("q", deserved=amount(4))
    doctor.cure("reclaim-config", "only the capacity plugin")
    assert "enableHierarchy" not in stored_text(ns)


def test_the_fix_turns_the_hierarchy_on_only_once_that_is_safe(ns, doctor, volcano):
    volcano(tiers=[FIRST_TIER[:3], [PROPORTION]])
    _, a, _ = hierarchy(ns, a={"deserved": amount(13)})
    assert "correct the queue-hierarchy errors" in doctor.one_of("reclaim-config")["fix"]
    assert "cpu 31 is more than its own 30" in doctor.run().stdout

    ns.api.patch(ns.api.get(QUEUE, a), {"spec": {"deserved": amount(12)}})
    doctor.apply(doctor.one_of("reclaim-config"))
    assert doctor.findings() == []
    assert yaml.safe_load(stored_text(ns)) == scheduler_conf()


@pytest.mark.parametrize(
    ("release", "check", "words"),
    [("latest", "skipped", "on Volcano 1.15 or later"), ("v1.14.0", "reclaim-config", "upgrade")],
)
def test_no_gangreclaim_for_a_release_that_may_lack_it(ns, doctor, volcano, release, check, words):
    volcano(release, actions="enqueue, allocate, backfill")
    hierarchy(ns)
    (command,) = (finding for finding in doctor.findings() if finding["fix"].startswith("kubectl"))
    doctor.apply(command)
    assert yaml.safe_load(stored_text(ns)) == scheduler_conf()
    doctor.only(check, words)


def test_a_share_that_lacks_memory(ns, doctor, volcano):
    volcano()
    queue = ns.queue("q", deserved={"cpu": "4"})
    doctor.only("reclaim-config", f"Queue {queue}", "lacks memory")


def test_shares_with_no_configuration_in_sight(ns, doctor):
    hierarchy(ns)
    doctor.only("skipped", "--scheduler-config")
    data = {"volcano-scheduler.conf": "actions: [unclosed"}
    ns.create(build.resource(CONFIG_MAP, "conf", data=data))
    arguments = [f"--scheduler-config={ns.name}/conf"]
    doctor.only("reclaim-config", "volcano-scheduler.conf:", arguments=arguments)


@pytest.fixture
def newer_volcano(cluster):
    """A second scheduler, of release 1.15, in a namespace that is listed last."""
    other = Namespace(cluster, f"z-{secrets.token_hex(4)}")
    store_scheduler(other, "v1.15.1", yaml.safe_dump(scheduler_conf()))
    yield
    cluster.api.delete_all(DEPLOYMENT, other.name)


def test_of_two_schedulers_the_named_one_is_fixed_for_its_own_release(
    ns, doctor, volcano, newer_volcano
):
    volcano("v1.12.1", actions="enqueue, allocate, backfill")
    hierarchy(ns)
    doctor.only("skipped", "several schedulers", "--scheduler-config")
    named = [f"--scheduler-config={ns.name}/batch-scheduler-configmap"]
    doctor.cure("reclaim-config", arguments=named)
    assert yaml.safe_load(stored_text(ns)) == scheduler_conf()


def test_of_two_schedulers_the_one_in_the_usual_namespace_is_examined(ns, doctor, newer_volcano):
    usual = Namespace(ns.cluster, "volcano-system")
    store_scheduler(usual, "v1.12.1", LOOKS_RIGHT)
    hierarchy(ns)
    try:
        doctor.only("reclaim-config", "ConfigMap volcano-system/batch-scheduler-configmap")
    finally:
        ns.api.delete_all(DEPLOYMENT, usual.name)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"a": {"capability": amount(40)}}, "cpu 40 is more than its parent's 30"),
        ({"a": {"deserved": amount(13)}}, "cpu 31 is more than its own 30"),
        ({"a": {"parent": "gone"}}, 'parent "gone" does not exist'),
    ],
)
def test_hierarchies_that_stop_the_scheduler(ns, doctor, volcano, changes, words):
    volcano()
    hierarchy(ns, **changes)
    doctor.only("queue-hierarchy", "error", words)


def test_another_workload_in_a_parent_queue(ns, doctor, volcano):
    volcano()
    ns.create(build.group("training", queue=hierarchy(ns)[0]))
    doctor.only("queue-hierarchy", f"PodGroup {ns.name}/training")


def test_a_hierarchy_that_the_scheduler_ignores(ns, doctor, volcano):
    volcano(tiers=[[PRIORITY, GANG, {"name": "capacity"}]])
    hierarchy(ns)
    doctor.only("queue-hierarchy", "enableHierarchy: true")


@pytest.fixture
def register(ns, chart, tmp_path):
    """register(...) stores the chart's hooks, for a Service in the test's namespace.

    They select no namespace, so the API server never calls them.
    """
    configuration = chart.one(WEBHOOK_CONFIGURATION.kind)
    configuration["metadata"]["name"] = ns.name

    def store(lifetime="365d", ready=True, **changes):
        for hook in configuration["webhooks"]:
            hook["clientConfig"]["service"] |= {"namespace": ns.name, "name": "hook"}
            hook |= {"namespaceSelector": {"matchLabels": {"never": "set"}}, **changes}
        if lifetime:
            command = [BINARY, "certs", "--lifetime", lifetime, tmp_path]
            subprocess.run(command, check=True, capture_output=True)
            bundle = base64.b64encode((tmp_path / "ca.crt").read_bytes()).decode()
            for hook in configuration["webhooks"]:
                hook["clientConfig"]["caBundle"] = bundle
        ns.api.create(configuration)
        endpoints = [{"addresses": ["192.0.2.1"], "conditions": {"ready": ready}}]
        labels = {"kubernetes.io/service-name": "hook"}
        fields = {"addressType": "IPv4", "endpoints": endpoints}
        ns.create(build.resource(ENDPOINT_SLICE, "hook", labels, **fields))

    yield store
    ns.api.delete(configuration)


def test_a_sound_registration(doctor, register):
    register()
    assert doctor.findings() == []


@pytest.mark.parametrize(
    ("settings", "check", "words"),
    [
        ({"ready": False}, "broken-registration", ["no ready pod", "pods are refused"]),
        ({"lifetime": None}, "broken-registration", ["no certificate in its caBundle"]),
        ({"rules": []}, "broken-registration", ["never called"]),
        ({"lifetime": "3d"}, "certificate-expiry", ["warning", "expires at"]),
        ({"lifetime": "1s"}, "certificate-expiry", ["error", "expired at"]),
    ],
)
def test_faults_in_the_registration(doctor, register, settings, check, words):
    register(**settings)
    eventually(lambda: doctor.only(check, *words))
