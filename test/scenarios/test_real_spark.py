"""Nothing is simulated but the nodes: the operator, VolcanoFeatureStep, Spark and Volcano are real."""

import pytest
from harness import build, expect
from harness.api import POD, SERVICE_ACCOUNT, Kind
from harness.release import Release
from stage import peers
from stage.driver import FEATURE_STEP
from stage.kubelet import Kubelet
from stage.simulator import Pods
from stage.site import until

GROUP = "spark-sum-pg"
RBAC = "rbac.authorization.k8s.io"
# A driver and an executor. Python adds 40% to their heaps of 1024Mi.
WHOLE_JOB = expect.size(2, f"{2 * 1433}Mi")

# It computes on its executor, waits for the test, and computes again.
PROGRAM = """
import pathlib, sys, time
from pyspark import SparkContext
here = pathlib.Path(sys.argv[1])
with SparkContext() as spark:
    (here / "first").write_text(str(spark.range(101, numSlices=2).sum()))
    while not (here / "go-on").exists():
        time.sleep(0.1)
    (here / "second").write_text(str(spark.range(1001, numSlices=2).sum()))
"""


def create_spark_account(ns):
    resources = ["pods", "configmaps", "services", "persistentvolumeclaims"]
    rule = {"apiGroups": [""], "resources": resources, "verbs": ["*"]}
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": "spark"},
        "subjects": [{"kind": "ServiceAccount", "name": "spark", "namespace": ns.name}],
    }
    ns.create(build.resource(SERVICE_ACCOUNT, "spark"))
    ns.create(build.resource(Kind(f"{RBAC}/v1", "Role"), "spark", rules=[rule]))
    ns.create(build.resource(Kind(f"{RBAC}/v1", "RoleBinding"), "spark", **binding))


@pytest.fixture(autouse=True)
def _cluster(site, tmp_path, monkeypatch):
    """The queue has room for the job and no more."""
    peers.add_feature_step(monkeypatch)
    site.nodes(2, 16)
    site.start_volcano(site.volcano.stock_configuration())
    site.queue("etl", capability={"cpu": "2"})
    create_spark_account(site.ns)
    site.start_operator()
    site.enter_context(Kubelet(site, tmp_path / "pods"))


def run_first_half(site, directory):
    """Returns once the executor has computed something, with the job in its one right group."""
    (directory / "sum.py").write_text(PROGRAM)
    app = site.submit(
        "sum",
        "etl",
        type="Python",
        sparkVersion="4.1.2",
        mainClass=None,
        mainApplicationFile=f"local://{directory}/sum.py",
        arguments=[str(directory)],
        sparkConf=FEATURE_STEP,
        driver={"serviceAccount": "spark"},
    )
    until(lambda: (directory / "first").exists() or site.state("sum") == "FAILED")
    assert site.pods("sum") == [Pods(drivers=1, executors=1)], site.api.reread(app)["status"]
    group = expect.one_group(site.ns, GROUP, "etl", WHOLE_JOB, app)
    assert group["status"]["phase"] == "Running"
    pods = site.api.list(POD, site.ns.name)
    requests = [each["resources"]["requests"] for pod in pods for each in pod["spec"]["containers"]]
    assert build.total(*requests) == WHOLE_JOB
    for pod in pods:
        expect.member(pod, GROUP)
        assert pod["metadata"]["annotations"]["spark-gang/replaced-group"] == sparks_group(pod)


def run_second_half(site, directory):
    (directory / "go-on").touch()
    until(lambda: site.state("sum") in ("COMPLETED", "FAILED"))
    assert site.state("sum") == "COMPLETED"
    assert [(directory / name).read_text() for name in ("first", "second")] == ["5050", "500500"]


def sparks_group(pod):
    return f"{pod['metadata']['labels'][build.APP_ID]}-podgroup"


def test_a_job_runs_to_its_end_in_one_group(site, tmp_path):
    site.start_spark_gang()
    run_first_half(site, tmp_path)
    run_second_half(site, tmp_path)
    until(lambda: not site.ns.groups())


def test_after_an_uninstall_a_lost_executor_is_replaced_and_the_job_ends(site, tmp_path):
    release = site.enter_context(Release(site.ns))
    release.install()
    with release.replica():
        run_first_half(site, tmp_path)
        release.uninstall()

    (lost,) = site.simulator.seen("executor")
    site.api.delete(lost)
    until(lambda: len(site.simulator.seen("executor")) == 2)
    until(lambda: site.pods("sum") == [Pods(drivers=1, executors=1)])
    expect.member(site.simulator.seen("executor")[1], sparks_group(lost))
    assert site.queues_of_groups() == {GROUP: "etl", sparks_group(lost): "etl"}
    run_second_half(site, tmp_path)
