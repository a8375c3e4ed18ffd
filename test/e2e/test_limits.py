"""The server's limits, and that clients who push at them cannot crowd out a real admission."""

import contextlib
import http.client
import json
import os
import re
import resource
import select
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
import yaml
from harness import build, expect, jobs
from harness.build import QUEUE_NAME, Run, application
from harness.jobs import APP_GROUP
from harness.offline import offline, sanitized, stored
from harness.process import REPO, eventually
from harness.webhook import patched, review_of

MIB = 2**20
BODY, DEPTH, VALUES, TEXT = 8 * MIB, 128, 16384, 2 * MIB
CONNECTIONS, WAITING, BODIES, REQUEST_SECONDS = 768, 512, 32 * MIB, 10
CHART = yaml.safe_load((REPO / "charts/spark-gang/values.yaml").read_text())
MEMORY = build.amounts(CHART["resources"]["limits"])["memory"]

APP = stored(application())
YUNIKORN_APP = stored(application("gang", batchScheduler="yunikorn"))
TASK_GROUPS = "yunikorn.apache.org/task-groups"


@pytest.fixture
def server(tmp_path):
    with offline(tmp_path, [APP, YUNIKORN_APP, build.queue("myqueue")]) as server:
        if not sanitized():  # So that a regression fails the test, and not the machine.
            resource.prlimit(server.process.child.pid, resource.RLIMIT_DATA, (4 * int(MEMORY),) * 2)
        yield server


@pytest.fixture
def connect(server):
    with connector(server) as connect:
        yield connect


@contextlib.contextmanager
def connector(server):
    """Gives connect(), for a TLS connection, or with tls=False one that has said nothing."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    context = ssl.create_default_context(cafile=server.http.verify)
    with contextlib.ExitStack() as sockets:

        def open_one(tls=True, port=server.port, window=None):
            plain = socket.socket()
            plain.settimeout(30)
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            if window:  # Loopback's large segments would let the kernel buffer megabytes.
                plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window)
                plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, window)
            plain.connect(("127.0.0.1", port))
            client = context.wrap_socket(plain, server_hostname="127.0.0.1") if tls else plain
            return sockets.enter_context(client)

        yield open_one


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def headers(length):
    return (
        f"POST /mutate?timeout=30s HTTP/1.1\r\nHost: x\r\nContent-Length: {length}\r\n\r\n".encode()
    )


def reply_on(client):
    response = http.client.HTTPResponse(client)
    response.begin()
    return response.status, response.read().decode()


def hung_up(clients):
    """Those of the connections that the server has closed."""
    poll = select.poll()
    for client in clients:
        poll.register(client, select.POLLRDHUP)
    closed = {descriptor for descriptor, _ in poll.poll(0)}
    return [client for client in clients if client.fileno() in closed]


def assert_admits(server):
    """On a new connection, as an API server that has just started would."""
    server.http.close()
    pod = stored(Run(APP).driver())
    expect.member(patched(pod, server.review(pod)), APP_GROUP)


def assert_memory_stayed_below(server, limit):
    server.check()
    if not sanitized():  # A sanitizer's own memory dwarfs ours.
        status = Path(f"/proc/{server.process.child.pid}/status").read_text()
        assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 < limit


def test_a_body_of_the_largest_size_is_answered(server):
    body = compact(review_of(stored(Run(APP).driver()))).ljust(BODY)
    assert "patch" in server.post(body).json()["response"]


@pytest.mark.parametrize("length", [BODY + 1, 2**62])
def test_a_larger_body_is_refused_before_it_is_sent(server, connect, length):
    client = connect()
    client.sendall(headers(length))
    assert reply_on(client) == (413, f"the body is larger than {BODY} bytes\n")
    assert server.metric("refused_total", reason="body_size") == 1


def test_a_larger_body_of_undeclared_length_is_not_kept(server):
    assert server.post(b" " * MIB for _ in range(8 * BODY // MIB)).status_code == 413
    assert_memory_stayed_below(server, 4 * BODY)
    assert_admits(server)


def test_oversized_headers_are_refused(server, connect):
    client = connect()
    client.sendall(b"POST /mutate HTTP/1.1\r\nHost: " + b"x" * 30_000 + b"\r\n\r\n")
    assert reply_on(client)[0] == 431


@pytest.mark.parametrize("field", ["affinity", "unread"])
def test_nesting_is_limited_whether_or_not_the_field_is_read(server, field):
    def post(levels):
        pod = stored(Run(APP).driver(**{field: "HERE"}))
        inner = levels - len(["review", "request", "object", "spec"])
        return server.post(compact(review_of(pod)).replace('"HERE"', "[" * inner + "]" * inner))

    assert post(DEPTH).status_code == 200
    for refused in (post(DEPTH + 1), post(MIB)):
        assert (refused.status_code, f"{DEPTH} levels" in refused.text) == (400, True)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ([0] * VALUES, f"{VALUES} values"),
        (["x" * (TEXT // 2)] * 2, f"{TEXT} bytes"),
        ([{"x" * TEXT: 0}], f"{TEXT} bytes"),
    ],
    ids=["values", "strings", "keys"],
)
def test_content_is_limited_only_where_it_is_read(server, content, reason):
    assert server.review(stored(Run(APP).driver(volumes=content)))["allowed"]
    refused = server.post(review_of(stored(Run(APP).driver(tolerations=content))))
    assert (refused.status_code, reason in refused.text) == (400, True)


def test_silent_connections_give_way_to_the_api_server(server, connect):
    kept_alive = connect()
    body = compact(review_of(stored(Run(APP).driver()))).encode()
    kept_alive.sendall(headers(len(body)) + body)
    assert reply_on(kept_alive)[0] == 200

    silent = [connect(tls=False) for _ in range(3 * CONNECTIONS)]
    assert_admits(server)
    eventually(lambda: len(silent) - len(hung_up(silent)) < CONNECTIONS, REQUEST_SECONDS / 2)
    assert server.metric("refused_total", reason="connections") > CONNECTIONS
    kept_alive.sendall(headers(len(body)) + body)
    assert reply_on(kept_alive)[0] == 200


def test_idle_connections_give_way_too(server, connect):
    idle = []
    for _ in range(CONNECTIONS + 10):
        idle.append(connect())
        idle[-1].sendall(headers(0))
        assert reply_on(idle[-1])[0] == 400
    assert_admits(server)
    eventually(lambda: hung_up(idle) == idle[:11])
    assert_memory_stayed_below(server, MEMORY / 2)


def test_probes_are_answered_however_many_connections_their_port_has(server, connect):
    for _ in range(200):
        connect(tls=False, port=server.health_port)
    server.http.close()
    assert server.healthy()


def test_unfinished_bodies_share_one_allowance_that_never_excludes_a_small_one(server, connect):
    senders = [connect() for _ in range(int(1.5 * MEMORY / BODY))]
    for client in senders:
        with contextlib.suppress(OSError):
            client.sendall(headers(BODY) + b" " * (BODY - 1))
    assert_admits(server)
    assert server.metric("refused_total", reason="memory") >= len(senders) - 2 * BODIES / BODY
    assert_memory_stayed_below(server, MEMORY / 2)

    for client in senders:
        client.close()
    eventually(lambda: server.post(b" " * BODY).status_code == 400)


@pytest.mark.slow
def test_a_request_that_trickles_is_cut_off_and_an_idle_connection_is_not(server, connect):
    started = time.monotonic()
    idle, in_headers, in_body, in_second_request = (connect() for _ in range(4))
    for client in (idle, in_second_request):
        client.sendall(headers(0))
        reply_on(client)
    in_headers.sendall(b"POST /mutate HTTP/1.1\r\nHost: ")
    in_body.sendall(headers(MIB))
    in_second_request.sendall(headers(MIB))
    trickling = [in_headers, in_body, in_second_request]
    slow = [*trickling, connect(tls=False)]

    def trickle():
        for client in trickling:
            with contextlib.suppress(OSError):
                client.sendall(b"x")
        return hung_up(slow) == slow

    assert_admits(server)
    eventually(trickle, 2 * REQUEST_SECONDS)
    assert time.monotonic() - started > REQUEST_SECONDS
    assert hung_up([idle]) == []
    assert server.metric("refused_total", reason="request_time") == len(slow)


def names(count, length=8):
    return {f"{number:x>{length}}": 1 for number in range(count)}


def driver(app=APP, **changes):
    return stored(Run(app).driver(**changes))


def task_group(name="spark-driver", **fields):
    return {"name": name, "minMember": 1, "minResource": {}, **fields}


def with_conf(conf):
    return stored(application(sparkConf=conf))


def with_task_groups(groups):
    marks = {"annotations": {TASK_GROUPS: compact(groups)}}
    return build.merge(YUNIKORN_APP, {"spec": {"driver": marks}})


def crowded_task_groups(resources, groups):
    first = task_group(minResource=names(resources))
    return with_task_groups([first] + [task_group("g", minResource={"a": 1})] * groups)


def many_containers():
    return [{"resources": {"requests": names(8000, 200)}}] + [{}] * 8000


HUGE = TEXT - 200_000
GPU = "spark.executor.resource.gpu."
SIZES = [
    f"spark.{role}.{name}"
    for role in ("driver", "executor")
    for name in ("memoryOverhead", "memoryOverheadFactor")
]

# Each is within the limits on the body and its values, and multiplies one of its sizes by another.
COSTLY = {
    "containers by resource names": lambda: driver(containers=many_containers()),
    "sidecars by resource names": lambda: stored(
        application(driver={"sidecars": many_containers()})
    ),
    "long resource names": lambda: driver(
        YUNIKORN_APP, containers=[{"resources": {"limits": names(9000, 200)}}]
    ),
    "tolerations by tolerations": lambda: driver(
        YUNIKORN_APP, tolerations=[{"key": name} for name in names(8000, 200)]
    ),
    "tolerations by those of a task group": lambda: driver(
        YUNIKORN_APP,
        annotations={TASK_GROUPS: compact([task_group(tolerations=[-1] * 80_000)])},
        tolerations=list(range(16_000)),
    ),
    "task groups by resource names": lambda: crowded_task_groups(10_000, 2500),
    "the same, within their own limit": lambda: crowded_task_groups(2000, 400),
    "JSON inside task groups": lambda: driver(
        YUNIKORN_APP, annotations={TASK_GROUPS: compact([task_group(more=[{}] * 85_000)])}
    ),
    "JSON inside a group's note": lambda: stored(
        build.group("g", annotations={"spark-gang/submitted": compact([{}] * (HUGE // 3))})
    ),
    "references by the length of a key": lambda: with_conf(
        {"k" * (HUGE // 2): "", "a": "${" + "k" * (HUGE // 2) + "}"}
        | dict.fromkeys(SIZES, "${a}" * 32)
    ),
    "device settings by the length of a vendor": lambda: with_conf(
        {GPU + "amount": "1", GPU + "vendor": "v" * HUGE}
        | dict.fromkeys((GPU + name for name in names(4000)), "")
    ),
    "feature steps": lambda: with_conf(
        {"spark.kubernetes.driver.pod.featureSteps": "a," * (HUGE // 2)}
    ),
    "a long application id": lambda: stored(
        Run(None, "volcano", {build.APP_ID: "A" * HUGE}, {QUEUE_NAME: "myqueue"}).driver()
    ),
    "a long queue name": lambda: stored(jobs.plain_run("\x7f" * (HUGE // 6)).driver()),
    "numbers that are not read": lambda: driver(volumes=[0.5] * 200_000),
}


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.child.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


@pytest.mark.parametrize("shape", COSTLY)
def test_no_review_within_the_limits_costs_more_than_its_size_suggests(server, shape):
    answer = server.post(compact(review_of(COSTLY[shape]())))
    assert answer.status_code == 200
    # Two are worked on at once, beside the bodies that are arriving.
    assert_memory_stayed_below(server, (MEMORY - BODIES) / 2)
    # Not a measure of speed: what grows with the square of its size takes many times as long.
    assert sanitized() or cpu_seconds(server) < 2


def test_answers_that_are_not_read_hold_little_memory(server, connect):
    pod = driver(YUNIKORN_APP, tolerations=[{"key": name} for name in names(8000, 80)])
    body = compact(review_of(pod)).encode()
    for _ in range(40):
        client = connect(window=1024)
        with contextlib.suppress(OSError):
            client.sendall(headers(len(body)) + body)
    eventually(
        lambda: server.metric("admission_requests_total") + server.metric("refused_total") >= 40
    )
    assert_admits(server)
    assert_memory_stayed_below(server, MEMORY / 2)


HOSTILE = [
    "../secrets/x",
    "a,b=c&watch=1#d",
    "a in (b)",
    "%2e%2e%2f%s%n",
    '"} 1\nspark_gang_forged{a="',
    "a/b~c~1",
    '\x1b[2J\x9b\r\n{"level":"forged"}',
]


def hostile_pods(text):
    """The text in each place from which a name is taken."""
    owner = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": text, "uid": text}}
    yield Run(None, "volcano", {build.APP_ID: text}).driver()
    yield Run(None, "volcano", {build.APP_NAME: text}).driver()
    yield Run(None, "volcano").executor(owner)
    yield build.merge(jobs.plain_run(text).driver(), {"metadata": {"name": text}})


def test_names_stay_text_in_answers_logs_and_metrics(server):
    for text in HOSTILE:
        for pod in map(stored, hostile_pods(text)):
            response = server.review(pod, uid=text)
            said = [response.get("status", {}).get("message", ""), *response.get("warnings", [])]
            assert all(line.isprintable() for line in said)
    logs = server.logs()
    assert {record.get("name") for record in logs} >= set(HOSTILE)
    assert {record["level"] for record in logs} == {"info"}
    values = re.findall(r'="([^"]*)"', server.metrics())
    assert server.metric("admission_requests_total", result="denied") > 0
    assert all(re.fullmatch(r"[\w.+-]+", value) for value in values)


def test_names_stay_text_in_json_pointers(server):
    for text in HOSTILE:
        group = stored(jobs.operator_group(APP, minResources={text: "1"}))
        expect.group_is(patched(group, server.review(group)), "myqueue", expect.pods(2))


def test_names_stay_text_in_paths_and_selectors(serve, ns):
    webhook = serve(register=False)
    mark = ns.cluster.audit_mark()
    for text in HOSTILE:
        for pod in map(ns.place, hostile_pods(text)):
            webhook.post(review_of(pod))
        webhook.post(review_of(ns.place(Run(None, "volcano").driver()), namespace=text))
    urls = [urlsplit(call["requestURI"]) for call in webhook.calls(mark) if call["verb"] != "watch"]
    # A watch checks its version, and one that readiness does not wait for may still be listing.
    urls = [url for url in urls if url.query != "limit=1" and "resourceVersion=1&" not in url.query]
    assert urls
    for url in urls:
        # An escaped slash does not help: the API server decodes the path before it routes.
        assert re.fullmatch(
            r"/api(/v1|s/[^/]+/[^/]+)(/namespaces/[^/.][^/]*)?"
            r"(/(pods|podgroups|queues|sparkapplications)(/[\w.-]+)?)?",
            unquote(url.path),
        )
        query = parse_qs(url.query)
        live = ["status.phase!=Succeeded,status.phase!=Failed"]
        assert query.pop("fieldSelector", live) == live
        assert set(query) <= {"labelSelector", "limit", "resourceVersion"}
        for selector in query.get("labelSelector", []):
            role = r"spark-role(=executor| in \(driver,connect-server\))"
            assert re.fullmatch(rf"{role},[\w./-]+=[\w-]+|spark-gang/holding=true", selector)


@pytest.mark.parametrize("weight", ["values", "text", "task groups"])
def test_reviews_that_wait_for_the_api_server_hold_little_memory(serve, ns, proxy, weight):
    heavy = {
        "values": {"tolerations": [{}] * 8000},
        "text": {"annotations": {"spark-gang/note": "x" * MIB}},
        "task groups": {"annotations": {TASK_GROUPS: compact([task_group(more=[{}] * 2000)])}},
    }[weight]
    # A driver of an unknown application waits for as long as it is given, unless it is turned away.
    unknown = Run(None, "yunikorn", {build.APP_NAME: "unknown"})
    webhook = serve(proxy=proxy, register=False)
    body = compact(review_of(ns.place(unknown.driver(**heavy))))
    held = proxy.inject("GET .*/sparkapplications/", hold=True, status=404)
    with ThreadPoolExecutor(60) as pool:
        answers = [pool.submit(webhook.post, body, "30s") for _ in range(60)]
        eventually(
            lambda: sum(a.done() for a in answers) + webhook.metric("admissions_waiting") == 60, 20
        )
        waited = webhook.metric("admissions_waiting")
        held.release()
    assert 0 < waited < 30
    assert_memory_stayed_below(webhook, MEMORY / 2)


@pytest.mark.slow
def test_when_too_many_reviews_wait_the_next_is_answered_from_the_cache(serve, ns, proxy):
    pod = ns.place(Run(ns.create(application())).driver())
    webhook = serve(proxy=proxy, register=False)
    # An executor of an unknown application waits for as long as it is given.
    unknown = Run(None, "volcano", {build.APP_NAME: "unknown"}).executor()
    body = compact(review_of(ns.place(unknown))).encode()
    held = proxy.inject("GET .*/sparkapplications/", hold=True, status=404)
    with connector(webhook) as connect:
        clients = []
        for _ in range(WAITING):
            # After one request a connection is idle, and no timeout runs while the rest are made.
            clients.append(connect())
            clients[-1].sendall(headers(2) + b"{}")
            assert reply_on(clients[-1])[0] == 400
        for client in clients:
            client.sendall(headers(len(body)) + body)
        eventually(lambda: webhook.metric("admissions_waiting") == WAITING, 20)
        expect.member(patched(pod, webhook.review(pod)), APP_GROUP)
        assert webhook.metric("refused_total", reason="waiting") == 1
        held.release()
        assert {reply_on(client)[0] for client in clients} <= {200, 503}
    assert_memory_stayed_below(webhook, MEMORY / 2)


def test_drivers_of_one_application_leave_the_others_their_share_of_reads(serve, ns, proxy):
    target, other = Run(ns.create(application("target"))), Run(ns.create(application()))
    webhook = serve(proxy=proxy, register=False)
    body = compact(review_of(ns.place(target.driver()), dryRun=True)).encode()
    held = proxy.inject("GET .*/sparkapplications/target", hold=True, status=404)
    with connector(webhook) as connect:
        clients = [connect() for _ in range(WAITING - 1)]
        for client in clients:
            client.sendall(headers(len(body)) + body)
        eventually(lambda: webhook.metric("refused_total", reason="readers"))
        held.release()
        assert {reply_on(client)[0] for client in clients} <= {200, 503}
    webhook.review(ns.place(other.driver()))
    assert list(ns.groups()) == [APP_GROUP]


def test_reviews_for_thousands_of_missing_applications_starve_nobody(webhook, ns):
    def forge(number):
        run = Run(None, "volcano", {build.APP_NAME: f"missing-{number}"})
        pod = run.driver() if number % 2 else run.executor()
        pod["metadata"]["namespace"] = "default"
        return webhook.post(review_of(pod)).status_code

    apps = [ns.create(application(f"real-{number}")) for number in range(5)]
    eventually(lambda: webhook.metric("cache_objects", kind="kubeflow_applications") == len(apps))
    mark, started = ns.cluster.audit_mark(), time.monotonic()
    with ThreadPoolExecutor(48) as pool:
        forged = [pool.submit(forge, number) for number in range(2000)]
        for number, app in enumerate(apps):
            forged[600 + 200 * number].result()
            run = jobs.start(ns, Run(app))
            expect.group_is(ns.groups()[f"spark-{run.name}-pg"], "myqueue", expect.pods(2))
            expect.member(ns.create(run.executor(run.pod)), f"spark-{run.name}-pg")
    assert {future.result() for future in forged} <= {200, 503}

    # Drivers and executors that the cache does not know each get 200 reads, and 20 a second.
    calls = [call for call in webhook.calls(mark) if "/namespaces/default/" in call["requestURI"]]
    assert 0 < len(calls) <= 2 * (200 + 20 * (time.monotonic() - started))
    assert {call["verb"] for call in calls} == {"get"}
    assert_memory_stayed_below(webhook, MEMORY / 2)
