"""Real spark-submit, from PATH, creates its pods through the webhook."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
import yaml
from harness import build, expect, jobs
from harness.api import POD
from harness.build import QUEUE_NAME, Run, application
from harness.jobs import APP_GROUP
from harness.process import Process, eventually, require

pytestmark = pytest.mark.spark

CLUSTER_MODE = [
    "--deploy-mode",
    "cluster",
    "--class",
    "com.example.Job",
    "local:///opt/app/job.jar",
]

# No executor ever starts, so the program only holds its context open until it is told to stop.
CLIENT_PROGRAM = """
import os, sys, time
from pyspark import SparkContext
with SparkContext():
    while not os.path.exists(sys.argv[1]):
        time.sleep(0.1)
"""


@pytest.fixture
def spark_submit(ns, tmp_path):
    """spark_submit(conf, *arguments) starts spark-submit and returns its Process."""
    require("spark-submit")
    env = {"KUBECONFIG": str(ns.cluster.kubeconfig), "SPARK_LOCAL_IP": "127.0.0.1"}
    # A pyspark installation finds its own files through the Python that it was installed for.
    python = Path(shutil.which("spark-submit")).with_name("python")
    if python.exists() and "PYSPARK_DRIVER_PYTHON" not in os.environ:
        env["PYSPARK_DRIVER_PYTHON"] = str(python)
    started = []

    def start(conf, *arguments):
        conf = {
            "spark.kubernetes.namespace": ns.name,
            "spark.kubernetes.container.image": build.IMAGE,
            "spark.kubernetes.submission.waitAppCompletion": "false",
            **conf,
        }
        flags = [word for key, value in conf.items() for word in ("--conf", f"{key}={value}")]
        argv = ["spark-submit", "--master", f"k8s://{ns.cluster.url}", *flags, *arguments]
        started.append(Process(argv, tmp_path / "spark-submit.log", env))
        return started[-1]

    yield start
    for process in started:
        process.stop(signal.SIGTERM)


def on(role, field, values):
    return {f"spark.kubernetes.{role}.{field}.{key}": value for key, value in values.items()}


def succeeds(process):
    assert process.child.wait(180) == 0, process.output()[-4000:]


def test_cluster_mode_with_the_operators_labels(webhook, ns, spark_submit):
    run = Run(ns.create(application()))
    labels = {key: value for key, value in run.labels.items() if key.startswith("sparkoperator")}
    conf = on("driver", "label", labels) | on("executor", "label", labels)
    conf |= {"spark.driver.memory": "1024m", "spark.kubernetes.driver.pod.name": "spark-pi-driver"}
    succeeds(spark_submit(conf, *CLUSTER_MODE))

    (run.pod,) = ns.api.list(POD, ns.name)
    expect.member(run.pod, APP_GROUP)
    expect.one_group(ns, APP_GROUP, "myqueue", expect.size(2, "2816Mi"), run.app)
    jobs.finish(ns, run)
    eventually(lambda: not ns.groups())


def test_plain_cluster_mode_is_sized_from_its_settings(webhook, ns, spark_submit):
    conf = on("driver", "annotation", {QUEUE_NAME: "myqueue"})
    succeeds(spark_submit(conf | {"spark.kubernetes.scheduler.name": "volcano"}, *CLUSTER_MODE))

    (driver,) = ns.api.list(POD, ns.name)
    name = f"{driver['metadata']['labels'][build.APP_ID]}-podgroup"
    expect.member(driver, name)
    eventually(lambda: expect.one_group(ns, name, "myqueue", expect.pods(3), driver))
    ns.api.set_status(driver, phase="Succeeded")
    eventually(lambda: not ns.groups())


def test_a_python_job_with_an_executor_pod_template(serve, ns, spark_submit, tmp_path):
    webhook = serve("--log-level=debug")
    spark = {"name": "spark", "resources": {"limits": {"nvidia.com/gpu": "1"}}}
    spark["env"] = [{"name": "PASSWORD", "value": "hunter2"}]
    template = build.pod("executor", containers=[spark, build.container("shipper", "100m", "64Mi")])
    (tmp_path / "executor.yaml").write_text(yaml.safe_dump(template))
    conf = on("executor", "annotation", {QUEUE_NAME: "myqueue"}) | {
        "spark.kubernetes.scheduler.name": "volcano",
        "spark.kubernetes.executor.podTemplateFile": tmp_path / "executor.yaml",
        "spark.executor.instances": "3",
        "spark.hadoop.fs.s3a.secret.key": "hunter2",
    }
    sizes = ["--executor-cores", "2", "--executor-memory", "4g"]
    succeeds(spark_submit(conf, "--deploy-mode", "cluster", *sizes, "local:///opt/app/job.py"))

    (driver,) = ns.api.list(POD, ns.name)
    name = driver["metadata"]["annotations"][build.GROUP_NAME]
    executor = {"cpu": "2100m", "memory": "5798Mi", "nvidia.com/gpu": "1"}
    reserves = build.total({"cpu": "1", "memory": "1433Mi"}, *[executor] * 3)
    group = eventually(lambda: expect.one_group(ns, name, "myqueue", reserves, driver))
    assert webhook.metric("admission_requests_total", hook="settings") == 2
    assert "hunter2" not in webhook.log.read_text() + json.dumps(group)


def test_a_denial_reaches_the_user_of_spark_submit(webhook, ns, spark_submit):
    conf = on("driver", "annotation", {QUEUE_NAME: "nowhere"})
    process = spark_submit(conf | {"spark.kubernetes.scheduler.name": "volcano"}, *CLUSTER_MODE)
    assert process.child.wait(180) != 0
    assert any("denied" in line and "nowhere" in line for line in process.output().splitlines())


def test_client_mode_with_real_executor_pods(serve, ns, spark_submit, tmp_path):
    serve("--orphan-age=2s")
    program, stop = tmp_path / "job.py", tmp_path / "stop"
    program.write_text(CLIENT_PROGRAM)
    conf = on("executor", "annotation", {QUEUE_NAME: "myqueue", "spark-gang/executors": "2"}) | {
        "spark.kubernetes.scheduler.name": "volcano",
        "spark.executor.instances": "2",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "1s",
    }
    process = spark_submit(conf, program, stop)

    process.wait_until(lambda: len(ns.api.list(POD, ns.name)) == 2, timeout=180)
    for executor in ns.api.list(POD, ns.name):
        name = f"{executor['metadata']['labels'][build.APP_ID]}-podgroup"
        expect.member(executor, name)
    eventually(lambda: expect.one_group(ns, name, "myqueue", expect.pods(2)))
    stop.touch()
    succeeds(process)
    eventually(lambda: not ns.groups())
