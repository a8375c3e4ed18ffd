"""No field of any object, however large, may cost a replica much memory or stop other jobs.

Each case inflates one field of one of harness/specimens.py. SEED chooses a sample of the cases.
FULL_INFLATION=1 measures the record of every case and stores 1,000 of the largest objects.
"""

import itertools
import os
import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
from harness import build, expect, inflation, jobs, kueue, specimens
from harness.api import CLUSTER_WIDE, GROUP, NAMESPACE, RESOURCE_QUOTA, ApiError, Kind, path_of
from harness.chart import Chart
from harness.control_plane import CRDS, ControlPlane
from harness.inflation import Case, serialise, versions
from harness.namespace import Namespace, furnish
from harness.offline import sanitized
from harness.process import eventually
from harness.specimens import STORED
from harness.webhook import review_of

pytestmark = pytest.mark.slow

FULL = os.environ.get("FULL_INFLATION") == "1"
SEED = os.environ.get("SEED") or "1"
MEASURED, OBJECTS = (None, 1000) if FULL else (250, 16)
AT_ONCE = 24
RECORD, PEAK, MESSAGE = 16 * 2**10, 96 * 2**20, 2500
# A denial, a limit of the parser, or a body that is cut off for its size.
CLEAR = "denied the request|cannot read this AdmissionReview: .*more than|code 413|: Post "
CASES = [case for name, (make, *_) in STORED.items() for case in inflation.cases(name, make("a"))]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its own, since the Namespaces could not be deleted."""
    with ControlPlane(tmp_path_factory.mktemp("inflation"), crds=CRDS) as cluster:
        yield furnish(cluster)


@pytest.fixture(scope="module")
def chart(cluster):
    return Chart(cluster, {"kueue": {"enabled": True}})


def shuffled(cases):
    """In the seed's order, but starting with one case of each way to inflate."""
    cases = random.Random(SEED).sample(cases, len(cases))
    return list(dict.fromkeys([*{case.how: case for case in cases}.values(), *cases]))


class Tenant:
    """Stores inflated objects. `refusals` has what the hooks said of each case that they stopped."""

    def __init__(self, cluster):
        self.api, self.ns = cluster.api, Namespace(cluster)
        self.quotas = Namespace(cluster)  # Beside the pods, they would keep them from being stored.
        self.numbers, self.refusals = itertools.count(), {}
        kueue.create_queues(self.ns)
        self.ns.create(build.application("parent", "other"))

    def make(self, specimen):
        obj = STORED[specimen][0](f"{self.ns.name}-{next(self.numbers):05}")
        if Kind.of(obj) in CLUSTER_WIDE | {NAMESPACE}:
            return obj
        return (self.quotas if Kind.of(obj) == RESOURCE_QUOTA else self.ns).place(obj)

    def send(self, method, path, body, query=""):
        """Unlike Api, it parses no answer, which may be nested too deeply for Python."""
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        url = f"{self.api.url}{path}?fieldValidation=Strict{query}"
        headers = {"Content-Type": content}
        return self.api.http.request(method, url, data=serialise(body), headers=headers, timeout=70)

    def store(self, case, largest=inflation.SIZES[0]):
        """Stores the largest version that the API server accepts, and says if there was one."""
        obj = self.make(case.specimen)
        create = ("POST", Kind.of(obj).path(obj["metadata"].get("namespace")))
        is_status = case.path[:1] == ("status",) and Kind.of(obj) != GROUP
        if is_status and not self.send(*create, next(versions(obj, Case(case.specimen)))).ok:
            return False

        def write(version, query=""):
            if not is_status:
                return self.send(*create, version, query)
            status = {"status": version["status"]}
            return self.send("PATCH", path_of(obj) + "/status", status, query)

        # The API server takes minutes to list the faults of thousands of entries, so a few go first.
        few = next(versions(obj, case, inflation.SIZES[-1]))
        is_invalid = "many" in case.how and write(few, "&dryRun=All").status_code == 422
        for version in () if is_invalid else versions(obj, case, largest):
            answer = write(version)
            if answer.ok:
                return True
            if re.search("admission webhook|failed calling webhook", answer.text):
                self.refusals[case] = answer.json()["message"]
                break
            assert case.path, answer.text
            if re.search("unknown field|cannot unmarshal", answer.text):
                break
        if is_status:
            self.send("DELETE", path_of(obj), {"gracePeriodSeconds": 0})
        return False

    def store_some(self, cases, count):
        """Takes from an iterator until that many objects are stored."""

        def store_one(_):
            assert any(self.store(case) for case in cases), "the cases ran out"

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(store_one, range(count)))


def gauge(webhook, name):
    series = re.findall(rf'^spark_gang_{name}{{kind="(\w+)"}} (\S+)$', webhook.metrics(), re.M)
    assert series, f"there is no spark_gang_{name}"
    return {kind: float(value) for kind, value in series}


def test_no_field_makes_a_record_large(serve, cluster):
    tenant = Tenant(cluster)
    # It writes nothing, so the caches change only by what is stored here.
    webhook = serve("--kueue", "--audit", register=False)
    counts, held = gauge(webhook, "cache_objects"), gauge(webhook, "cache_bytes")

    lost = []

    def growth(case, objects):
        kinds, before = STORED[case.specimen][1:], dict(held)
        counts.update({kind: counts[kind] + objects for kind in kinds})
        try:
            eventually(lambda: gauge(webhook, "cache_objects") == counts)
        except AssertionError:
            lost.append(f"{case} (is missing from a cache)")
            assert len(lost) < 10, lost
            counts.update(gauge(webhook, "cache_objects"))
        held.update(gauge(webhook, "cache_bytes"))
        return max(held[kind] - before[kind] for kind in kinds)

    plain, sizes = {}, {}
    for specimen in STORED:
        tenant.store(Case(specimen))
        plain[specimen] = growth(Case(specimen), 1)
        assert 0 < plain[specimen] <= RECORD, specimen

    # An object that is nested beyond the parser's limit gets no record to measure.
    chosen = shuffled([case for case in CASES if case.how != "deep"])[:MEASURED]
    for case in chosen:
        # One field of this size is enough to break the bound, and costs the API server little.
        stored = tenant.store(case, largest=30_000)
        if case.path[0] == "status":
            # A status changes no count. An object that is stored after it shows when it is seen.
            tenant.store(Case(case.specimen))
            size = growth(case, stored + 1) - plain[case.specimen]
        elif stored:
            size = growth(case, 1)
        if stored:
            sizes[str(case)] = size

    print(
        f"{len(sizes)} of {len(chosen)} cases measured; the largest is {max(sizes.values()):.0f} B"
    )
    assert len(sizes) > len(chosen) / 2, "the API server refused most cases"
    large = [f"{case} ({size:.0f} B)" for case, size in sorted(sizes.items()) if size > RECORD]
    assert not large + lost, f"SEED={SEED}:\n" + "\n".join(large + lost)


def faults_after(step, webhook):
    """Fails unless an ordinary job gets its group. Returns a peak that is too high, as a list."""
    webhook.check()
    ns = Namespace(webhook.cluster)
    run = jobs.launch(ns, build.application())
    expect.member(run.pod, jobs.APP_GROUP)
    expect.member(ns.create(run.executor(run.pod)), jobs.APP_GROUP)
    eventually(lambda: expect.one_group(ns, jobs.APP_GROUP, reserves=expect.pods(2)))
    status = Path(f"/proc/{webhook.process.child.pid}/status").read_text()
    peak = int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024
    print(report := f"{step}: a peak of {peak >> 20} MiB")
    return [report] if peak >= PEAK and not sanitized() else []


def test_inflated_reviews_at_once_leave_a_replica_small_and_admitting(serve, cluster):
    webhook = serve("--kueue")
    tenant = Tenant(cluster)
    reviews = specimens.reviews(tenant.ns)
    for specimen in ("kubeflow", "volcano driver", "yunikorn driver", "volcano group"):
        reviews[specimen] = review_of(tenant.make(specimen))
    cases = shuffled([case for pair in reviews.items() for case in inflation.cases(*pair)])
    cases = iter(cases if FULL else cases[:AT_ONCE])

    def post(body):
        """A replica that holds too many large bodies may hang up on one."""
        try:
            return webhook.post(body).status_code
        except requests.ConnectionError:
            return 503

    with ThreadPoolExecutor(AT_ONCE) as pool:
        while batch := list(itertools.islice(cases, AT_ONCE)):
            bodies = [serialise(next(versions(reviews[case.specimen], case))) for case in batch]
            for case, body, code in zip(batch, bodies, list(pool.map(post, bodies)), strict=True):
                # One that was crowded out must be answered when it comes alone.
                assert (post(body) if code == 503 else code) in (200, 400), f"SEED={SEED}: {case}"
    assert not faults_after("reviews", webhook), f"SEED={SEED}"


def test_inflated_objects_leave_a_replica_small_and_admitting(serve, cluster, chart):
    webhook = serve("--kueue")
    tenant, cases = Tenant(cluster), iter(shuffled(CASES))
    tenant.store_some(cases, OBJECTS // 2)
    faults = faults_after("through the hooks", webhook)
    for case, message in tenant.refusals.items():
        if not re.search(CLEAR, message) or len(message) > MESSAGE:
            faults.append(f"{case}: its owner is told {message[:300]}")

    chart.unregister()
    webhook.stop()
    # What the hooks refused can be stored now.
    tenant.store_some(itertools.chain(list(tenant.refusals), cases), OBJECTS // 2)
    eventually(webhook.start(wait=False).ready, 600 if FULL else 60)
    faults += faults_after("at start-up", webhook.register())
    assert not faults, f"SEED={SEED}:\n" + "\n".join(faults)


def test_the_owner_of_an_inflated_job_is_told_why_it_cannot_start(serve, ns):
    app = ns.create(build.application(driver={"annotations": {build.QUEUE_NAME: "x" * 250_000}}))
    serve("--kueue")
    with pytest.raises(ApiError, match="denied the request") as refusal:
        ns.create(build.Run(app).driver())
    assert re.search(rf"spark-pi.* more than \d+ KiB.*{build.QUEUE_NAME}", refusal.value.message)
    assert len(refusal.value.message) < MESSAGE
