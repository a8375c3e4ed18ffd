"""The scheduler-plugins back end has the same sizing and life cycle as Volcano's."""

from harness import build, expect, jobs
from harness.api import COSCHEDULING_GROUP as KIND
from harness.build import Run
from harness.process import eventually

SCHEDULER = "scheduler-plugins-scheduler"
LABEL = "scheduling.x-k8s.io/pod-group"
NAME = "spark-pi-pg"


def application(batchScheduler=SCHEDULER, **changes):
    return build.application(queue=None, batchScheduler=batchScheduler, **changes)


def the_group(ns, pods, owner, name=NAME):
    return expect.one_group(ns, name, None, expect.pods(pods), owner, KIND)


def assert_member(pod, name=NAME):
    assert (pod["metadata"]["labels"][LABEL], pod["spec"]["schedulerName"]) == (name, SCHEDULER)
    assert set(pod["metadata"].get("annotations", {})) <= {"spark-gang/review-again"}


def test_a_group_is_created_restored_resized_and_deleted(webhook, ns):
    run = jobs.launch(ns, application())
    assert_member(run.pod)
    ns.api.delete(the_group(ns, 2, run.app))
    eventually(lambda: the_group(ns, 2, run.app))

    ns.api.delete(run.pod)
    run = jobs.start(ns, Run(ns.api.patch(run.app, {"spec": {"executor": {"instances": 4}}})))
    the_group(ns, 5, run.app)
    assert_member(ns.create(run.executor(run.pod)))
    assert ns.groups() == {}

    jobs.finish(ns, run)
    eventually(lambda: not ns.groups(KIND))


def test_the_operators_group_is_corrected_as_it_is_stored(webhook, ns):
    app = ns.create(application(batchScheduler=None))
    ns.create(jobs.operator_group(app, NAME, kind=KIND, scheduleTimeoutSeconds=60))
    assert the_group(ns, 2, app)["spec"]["scheduleTimeoutSeconds"] == 60
    assert_member(ns.create(Run(app, labels={LABEL: NAME}).driver()))


def test_a_plain_submit_gets_a_group_that_its_driver_owns(webhook, ns):
    run = jobs.start(ns, Run(None, SCHEDULER), annotations=jobs.hints(2))
    name = run.pod["metadata"]["labels"][LABEL]
    eventually(lambda: the_group(ns, 3, run.pod, name))
    assert_member(ns.create(run.executor(run.pod)), name)
    jobs.finish(ns, run)
    eventually(lambda: not ns.groups(KIND))


def test_a_users_own_group_is_used_and_never_written(webhook, ns):
    theirs = ns.create(build.group("team-group", kind=KIND, minMember=3))
    run = jobs.launch(ns, application(), labels={LABEL: "team-group"})
    assert_member(run.pod, "team-group")
    assert_member(ns.create(run.executor(run.pod)), "team-group")
    jobs.finish(ns, run)
    webhook.settle()
    assert ns.groups(KIND) == {"team-group": theirs}
