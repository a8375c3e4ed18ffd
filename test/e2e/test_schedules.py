"""Kubeflow's ScheduledSparkApplication, whose runs are applications."""

from harness import build, expect, jobs
from harness.api import GROUP, SCHEDULE
from harness.build import application
from harness.process import eventually
from test_doctor_support import Doctor, start_job

MODE = "spark-gang/reservation"
TEN = {"instances": 10}


def create_schedule(ns, name="nightly", annotations=None, **changes):
    spec = {"schedule": "@daily", "template": application(**changes)["spec"]}
    return ns.create(build.resource(SCHEDULE, name, None, annotations, spec=spec))


def run_of(schedule, number, annotations=None):
    """The operator copies the schedule's labels to a run, but not its annotations."""
    name = schedule["metadata"]["name"]
    labels = {"sparkoperator.k8s.io/scheduled-app-name": name}
    app = application(f"{name}-{number}", annotations=annotations, owners=[build.owner(schedule)])
    return build.merge(app, {"metadata": {"labels": labels}}) | {
        "spec": schedule["spec"]["template"]
    }


def test_each_run_has_its_own_group(webhook, ns):
    schedule = create_schedule(ns)
    first, second = (jobs.launch(ns, run_of(schedule, number)) for number in (1, 2))
    expect.group_is(ns.groups()["spark-nightly-1-pg"], owner=first.app)
    jobs.finish(ns, first)
    eventually(lambda: expect.one_group(ns, "spark-nightly-2-pg", owner=second.app))


def test_a_schedules_annotation_reaches_its_runs_unless_they_have_their_own(serve, ns):
    schedule = create_schedule(ns, annotations={MODE: "elastic"}, executor=TEN)
    unannotated = create_schedule(ns, "hourly", executor=TEN)
    webhook = serve()

    def reserves(app, pods):
        name = f"spark-{jobs.launch(ns, app).name}-pg"
        expect.group_is(ns.get(GROUP, name), reserves=expect.pods(pods))

    reserves(run_of(schedule, 1), 2)
    reserves(run_of(schedule, 2, {MODE: "full"}), 11)
    reserves(run_of(unannotated, 1), 11)
    reserves(application("nightly", executor=TEN), 11)

    ns.api.patch(unannotated, {"metadata": {"annotations": {MODE: "elastic"}}})
    webhook.settle()
    reserves(run_of(unannotated, 2), 2)


def test_doctor_examines_the_runs_of_a_schedule_that_it_is_given_by_name(ns):
    start_job(ns, run_of(create_schedule(ns, "fine"), 1))
    faulty = create_schedule(ns)
    start_job(ns, run_of(faulty, 1))
    start_job(ns, run_of(faulty, 2), minResources={"cpu": "1"})
    assert Doctor(ns).findings("fine") == []
    Doctor(ns).only("wrong-size", "spark-nightly-2-pg", arguments=["nightly"])


def test_doctor_examines_the_template_of_a_schedule_that_has_not_run(ns):
    create_schedule(ns, "fine")
    create_schedule(ns, queue="nowhere")
    assert Doctor(ns).findings("fine") == []
    Doctor(ns).only("unusable-queue", "nightly", "nowhere", arguments=["nightly"])


def test_doctor_expects_the_size_that_the_schedule_asks_for(ns):
    schedule = create_schedule(ns, annotations={MODE: "elastic"}, executor=TEN)
    start_job(ns, run_of(schedule, 1))
    assert Doctor(ns).findings() == []
    ns.api.patch(schedule, {"metadata": {"annotations": None}})
    Doctor(ns).only("wrong-size", "spark-nightly-1-pg")
