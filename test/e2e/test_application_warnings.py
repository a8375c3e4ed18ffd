"""The hook on SparkApplication warns at apply time, and never denies."""

import pytest
from harness import build, jobs
from harness.api import APPLICATION, Kind, path_of
from harness.build import application
from test_doctor_support import Doctor

FEATURE_STEP = "org.apache.spark.deploy.k8s.features.VolcanoFeatureStep"


def store(ns, app):
    """Returns the warnings that kubectl would print."""
    response = ns.api.request("POST", Kind.of(app).path(ns.name), ns.place(app))
    assert build.merge(response.json()["spec"], app["spec"]) == response.json()["spec"]
    return response.headers.get("Warning", "").replace('\\"', '"')


@pytest.mark.parametrize(
    ("app", "words"),
    [
        pytest.param(application(queue="nowhere"), ["nowhere"], id="unusable queue"),
        pytest.param(application(executor={"instances": 5000}), ["5000"], id="too many"),
        pytest.param(application(executor={"cores": 2000}), ["cpu"], id="too large"),
        pytest.param(application(executor={"memory": "2Gi"}), ["2Gi", "2g"], id="refused value"),
        pytest.param(
            application(batchScheduler=None, executor={"memory": "2Gi"}),
            ["2Gi", "2g"],
            id="refused value, with no scheduler named",
        ),
        pytest.param(
            application(sparkConf={"spark.kubernetes.driver.pod.featureSteps": FEATURE_STEP}),
            ["VolcanoFeatureStep"],
            id="both integrations",
        ),
        pytest.param(
            jobs.recorded_application("featurestep"),
            ["VolcanoFeatureStep"],
            id="both integrations, as recorded",
        ),
        pytest.param(
            build.apache_application(
                conf={"spark.kubernetes.scheduler.name": "volcano", "spark.driver.memory": "1.5g"}
            ),
            ["1.5g"],
            id="Apache's",
        ),
    ],
)
def test_a_fault_is_named_and_the_application_is_stored_as_it_is(webhook, ns, app, words):
    warnings = store(ns, app)
    assert all(word in warnings for word in words), warnings
    assert "patch" not in webhook.review(ns.place(app))


def test_a_sound_application_gets_no_warning_until_an_update_breaks_it(webhook, ns):
    mark = ns.cluster.audit_mark()
    app = application()
    assert store(ns, app) == ""
    assert (
        store(ns, application("unbatched", batchScheduler=None, batchSchedulerOptions=None)) == ""
    )
    change = {"spec": {"batchSchedulerOptions": {"queue": "nowhere"}}}
    response = ns.api.request(
        "PATCH", path_of(ns.place(app)), change, "application/merge-patch+json"
    )
    assert "nowhere" in response.headers["Warning"]
    webhook.settle()
    assert [write for write in webhook.writes(mark, ns.name) if "podgroups" in write] == []


@pytest.mark.parametrize(
    ("changes", "fix"),
    [
        ({"batchSchedulerOptions": {"resources": {"memory": "3072m"}}}, "write 3072Mi"),
        ({"batchScheduler": None}, "set batchScheduler"),
        ({"batchScheduler": "VOLCANO"}, "write volcano"),
    ],
    ids=["millibytes", "no scheduler", "wrong case"],
)
def test_doctor_repeats_the_advice_before_and_after_the_job_starts(webhook, ns, changes, fix):
    def fixes():
        return [found["fix"] for found in Doctor(ns).findings() if found["check"] == "job-settings"]

    app = application(**changes)
    assert fix in store(ns, app)
    assert fixes() == [fix]
    stored = ns.get(APPLICATION, "spark-pi")
    jobs.start(ns, build.Run(stored))
    jobs.set_state(ns, stored, "RUNNING")
    assert fixes() == [fix]


def test_a_driver_shows_that_the_operator_has_a_default_scheduler(webhook, ns):
    first = ns.create(application("first", batchScheduler=None))
    jobs.start(ns, build.Run(first, scheduler="volcano"))
    jobs.set_state(ns, first, "RUNNING")
    webhook.settle()
    assert store(ns, application("second", batchScheduler=None)) == ""
    assert "job-settings" not in [found["check"] for found in Doctor(ns).findings()]
    assert "does not exist" in store(ns, application("third", "nowhere", batchScheduler=None))


def test_a_selector_that_no_node_has_is_named_at_once(webhook, ns):
    app = application(queue=None, batchScheduler=None, nodeSelector={"disk": "sdd"})
    assert "the driver selects disk=sdd" in store(ns, app)
    Doctor(ns).only("job-settings", "disk=sdd")
