"""What an operator sees of a running replica."""

import json
import re
import subprocess
import time

from harness import jobs
from harness.build import application
from harness.jobs import APP_GROUP
from harness.process import eventually, require


def run_a_job(ns, **pod):
    run = jobs.launch(ns, application(), **pod)
    for _ in range(3):
        ns.create(run.executor(run.pod, **pod))
    jobs.finish(ns, run)
    eventually(lambda: not ns.groups())


def test_promtool_accepts_the_metrics(webhook, ns):
    require("promtool")
    run_a_job(ns)
    check = ["promtool", "check", "metrics"]
    lint = subprocess.run(
        check, input=webhook.metrics(), capture_output=True, text=True, check=False
    )
    assert lint.returncode == 0, lint.stdout + lint.stderr


def test_the_metrics_count_what_happened(webhook, ns):
    run_a_job(ns)
    webhook.post(b"not a review")
    metric = webhook.metric
    assert metric("admission_requests_total", hook="driver", result="patched") == 1
    assert metric("admission_requests_total", hook="executor", result="patched") == 3
    assert metric("admission_requests_total", hook="application", result="unchanged") == 1
    assert metric("admission_requests_total", result="invalid") == 1
    executors = metric("admission_requests_total", hook="executor")
    assert metric("admission_duration_seconds_count", hook="executor") == executors
    assert metric("admission_duration_seconds_bucket", hook="executor", le="+Inf") == executors
    assert metric("admissions_waiting") == 0
    assert metric("group_writes_total", action="create", result="ok") == 1
    eventually(lambda: metric("group_writes_total", action="delete", result="ok") == 1)
    assert metric("api_requests_total", code="201") >= 1
    assert metric("reconciles_total", result="ok") >= 1
    assert metric("reconciles_total", result="error") == 0
    assert metric("cache_objects") >= 5
    assert metric("build_info") == 1
    days_left = (metric("certificate_expiry_timestamp_seconds") - time.time()) / 86400
    assert round(days_left) == 30


def test_every_series_that_a_job_moves_was_there_before(webhook, ns):
    def counters():
        return set(re.findall(r"^(\w+_(?:total|count)(?:\{.*\})?) ", webhook.metrics(), re.M))

    before = counters()
    assert 'spark_gang_gate_writes_total{action="evict",result="error"}' in before
    assert 'spark_gang_refused_total{reason="body_size"}' in before
    assert 'spark_gang_audit_total{action="deny"}' in before
    run_a_job(ns)
    webhook.post(b"not a review")
    assert counters() == before


def test_logs_are_structured_and_hold_no_secrets(serve, ns):
    webhook = serve("--log-level=debug")
    run_a_job(ns, env=[{"name": "PASSWORD", "value": "hunter2"}])
    webhook.post(b'{"request": {"object": {"env": "hunter2", "env2": hunter2}}}')
    webhook.stop()
    for record in webhook.logs():
        assert {"time", "level", "msg"} <= record.keys()
        assert record["level"] in ("debug", "info", "warn", "error")
        assert all(isinstance(value, str) for value in record.values()), record
    text = webhook.log.read_text()
    assert APP_GROUP in text
    assert "hunter2" not in text
    assert webhook.token not in text


def test_a_decision_is_logged_once_and_only_if_it_changed_something(webhook, ns):
    def lines_about(name):
        return [record for record in webhook.logs() if name in json.dumps(record)]

    run = jobs.launch(ns, application())
    executor = ns.create(run.executor(run.pod))
    assert "patch" not in webhook.review(executor)
    ns.create(application("unbatched", None, batchScheduler=None))
    assert len(lines_about(run.pod["metadata"]["name"])) == 1
    assert len(lines_about(executor["metadata"]["name"])) == 1
    assert lines_about("unbatched") == []
    assert webhook.logs("warn", "error") == []
