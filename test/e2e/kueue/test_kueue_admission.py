"""Which pods get our gate, and what their job asks of Kueue."""

import pytest
from harness import build, expect, jobs, kueue
from harness.api import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    CONNECT,
    LOCAL_QUEUE,
    WORKLOAD,
    WORKLOAD_PRIORITY_CLASS,
    ApiError,
    Kind,
)
from harness.build import Run
from harness.process import eventually
from kueue_jobs import (
    MANAGED,
    Job,
    application,
    as_kueue_marks_it,
    is_counted_in,
    labelled,
    settle,
    sizes,
    still_gated,
    tell,
    wait_for_batch,
    wait_for_workload,
    wait_until_let_go,
)

EXECUTORS = {"spark.executor.instances": "3", "spark.executor.cores": "2"}
WHOLE = {"driver": (1, 1), "executor": (3, 2)}
PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"


def first_pod(ns, pod):
    return ns.create(as_kueue_marks_it(labelled(pod)))


def kubeflow(ns):
    run = Run(ns.create(application(executor={"instances": 3, "cores": 2})))
    return run, first_pod(ns, run.driver())


def apache(ns):
    """The label is on the application alone, so Kueue does not mark the pods."""
    run = Run(ns.create(labelled(build.apache_application("apache", EXECUTORS))))
    return run, ns.create(run.driver())


def spark_submit(ns):
    run = jobs.submit(ns, EXECUTORS, run=Run(labels=kueue.ASKS))
    return run, run.pod


def hinted(ns):
    run = Run(annotations=jobs.hints(3, "2"))
    return run, first_pod(ns, run.driver())


def connect(ns):
    spec = {"sparkVersion": "4.1.2", "server": {}, "executor": {"instances": 3, "cores": 2}}
    owner = ns.create(labelled(build.resource(CONNECT, "lake", spec=spec)))
    labels = {"sparkoperator.k8s.io/connect-name": "lake"}
    role = {"spark-role": "connect-server"}
    server = build.pod("lake-server", labels | role, None, [build.owner(owner)])
    return Run(labels=labels), first_pod(ns, server)


def has_only_our_gate(pod):
    assert pod["spec"]["schedulingGates"] == [{"name": kueue.GATE}]
    assert MANAGED not in pod["metadata"]["labels"]
    assert not pod["metadata"].get("finalizers")
    return True


@pytest.mark.parametrize("launch", [kubeflow, apache, spark_submit, hinted, connect])
def test_a_job_waits_whole_and_both_roles_are_let_go_once_it_is_admitted(webhook, ns, launch):
    run, driver = launch(ns)
    assert has_only_our_gate(driver)
    (workload,) = eventually(lambda: kueue.workloads(ns))
    assert (workload["spec"]["queueName"], sizes(workload)) == (kueue.QUEUE, WHOLE)
    assert still_gated(ns, driver)

    tell(ns, kueue.admit, workload)
    wait_until_let_go(ns, driver)
    plain = run.executor(driver, cpu="2")
    marked = as_kueue_marks_it(labelled(run.executor(driver, cpu="2")))
    for executor in map(ns.create, (plain, marked)):
        assert has_only_our_gate(executor)
        assert is_counted_in(wait_until_let_go(ns, executor), workload)
    assert len(ns.api.list(WORKLOAD, ns.name)) == 1


def test_client_mode_asks_for_its_executors_alone_and_for_nothing_without_them(webhook, ns):
    notebook = ns.create(build.pod("notebook"))
    run = Run(annotations={"spark-gang/executors": "3"})
    executors = [first_pod(ns, run.executor(notebook, cpu="2")) for _ in range(2)]
    assert all(map(has_only_our_gate, executors))
    workload = wait_for_workload(ns, run)
    assert sizes(workload) == {"executor": (3, 2)}
    assert still_gated(ns, *executors)
    tell(ns, kueue.admit, workload)
    for executor in executors:
        assert is_counted_in(wait_until_let_go(ns, executor), workload)
    for executor in executors:
        ns.api.delete(executor)
    eventually(lambda: not kueue.workloads(ns))


def test_a_job_asks_for_nothing_until_anothers_gate_is_lifted(webhook, ns):
    ours, theirs = {"name": kueue.GATE}, {"name": "example.com/data"}
    run = Run(labels=kueue.ASKS, annotations=jobs.hints(1))
    jobs.start(ns, run, schedulingGates=[theirs])
    assert run.pod["spec"]["schedulingGates"] == [theirs, ours]
    eventually(lambda: expect.event(ns, run.pod, "example.com/data"))
    assert not kueue.workloads(ns)
    ns.api.patch(run.pod, {"spec": {"schedulingGates": [ours]}})
    wait_for_workload(ns, run)


def is_untouched(ns, pod):
    """Only a dry run, since nothing here would remove Kueue's finalizer."""
    stored = ns.create(pod, dryRun="All")
    for key in ("labels", "annotations", "finalizers"):
        assert stored["metadata"].get(key) == pod["metadata"].get(key)
    return stored["spec"].get("schedulingGates") == pod["spec"].get("schedulingGates")


def test_other_pods_and_jobs_that_do_not_ask_are_untouched(webhook, ns):
    assert is_untouched(ns, as_kueue_marks_it(build.pod("training", kueue.ASKS)))
    for app in (None, ns.create(build.application("plain", None, batchScheduler=None))):
        run = Run(app)
        assert is_untouched(ns, run.driver())
        assert is_untouched(ns, run.executor(jobs.start(ns, run).pod))
    settle(webhook)
    assert webhook.writes(namespace=ns.name) == []


def test_without_the_flag_a_labelled_job_is_left_to_kueue(serve, ns):
    serve()
    assert is_untouched(ns, as_kueue_marks_it(Run(labels=kueue.ASKS).driver()))


def test_we_stand_aside_for_what_kueue_already_counts(webhook, ns):
    for claim in (
        {"annotations": {"kueue.x-k8s.io/pod-suspending-parent": "sparkapplication"}},
        {"labels": {"kueue.x-k8s.io/pod-group-name": "mine"}},
        {"labels": {"kueue.x-k8s.io/prebuilt-workload-name": "mine"}},
    ):
        assert is_untouched(ns, as_kueue_marks_it(Run(labels=kueue.ASKS).driver(**claim)))

    run = Run(ns.create(application()))
    assert kueue.is_gated(ns.create(run.driver(), dryRun="All"))
    pods = {"name": "main", "count": 2, "template": {"spec": build.pod("any")["spec"]}}
    spec = {"queueName": kueue.QUEUE, "podSets": [pods]}
    theirs = ns.create(build.resource(WORKLOAD, "theirs", owners=[build.owner(run.app)], spec=spec))
    eventually(lambda: is_untouched(ns, run.driver()))
    assert is_untouched(ns, run.executor(jobs.start(ns, run).pod))
    settle(webhook)
    assert ns.api.list(WORKLOAD, ns.name) == [theirs]


def refusal(ns, labels):
    with pytest.raises(ApiError) as refused:
        ns.create(Run(labels=kueue.ASKS | labels).driver(), dryRun="All")
    return refused.value.message


def test_a_driver_is_refused_for_a_missing_queue_or_class(webhook, ns):
    missing = refusal(ns, {kueue.QUEUE_LABEL: "nowhere"})
    assert 'LocalQueue "nowhere"' in missing and "does not exist" in missing
    assert 'WorkloadPriorityClass "unheard-of"' in refusal(ns, {PRIORITY_LABEL: "unheard-of"})


def test_a_job_waits_in_a_queue_that_is_on_hold(serve, ns):
    kueue.create_queues(ns, stopPolicy="Hold")
    serve("--kueue")
    assert still_gated(ns, Job(ns).driver)


def test_client_mode_is_told_of_a_missing_queue_and_waits_for_it(webhook, ns):
    ns.api.delete_all(LOCAL_QUEUE, ns.name)
    settle(webhook)
    run = Run(labels=kueue.ASKS)
    executor = ns.create(run.executor())
    eventually(lambda: expect.event(ns, executor, f'LocalQueue "{kueue.QUEUE}"', "does not exist"))
    assert not kueue.workloads(ns)
    kueue.create_queues(ns)
    wait_for_workload(ns, run)


def test_a_cluster_queue_of_multikueue_is_left_to_kueue(serve, ns):
    controller = {"controllerName": "kueue.x-k8s.io/multikueue"}
    ns.api.apply(build.resource(ADMISSION_CHECK, "elsewhere", spec=controller))
    checks = {"admissionChecksStrategy": {"admissionChecks": [{"name": "elsewhere"}]}}
    ns.api.patch(ns.api.get(CLUSTER_QUEUE, ns.name), {"spec": checks})
    serve("--kueue")
    assert is_untouched(ns, as_kueue_marks_it(Run(labels=kueue.ASKS).driver()))
    driver = jobs.start(ns, Run(labels=kueue.ASKS)).pod
    eventually(lambda: expect.event(ns, driver, "does not count its executors", "MultiKueue"))


def test_priority_comes_from_kueues_label_and_else_from_the_pods_class(webhook, ns):
    ns.api.apply(build.resource(Kind("scheduling.k8s.io/v1", "PriorityClass"), "urgent", value=9))
    ns.api.apply(build.resource(WORKLOAD_PRIORITY_CLASS, "gold", value=500))

    def priority(**details):
        spec = Job(ns, **details).workload["spec"]
        reference = spec.get("priorityClassRef", {})
        return spec["priority"], reference.get("kind"), reference.get("name")

    assert priority() == (0, None, None)
    eventually(lambda: ns.create(build.pod("probe", priorityClassName="urgent"), dryRun="All"))
    assert priority(priorityClassName="urgent") == (9, "PriorityClass", "urgent")
    both = priority(priorityClassName="urgent", labels={PRIORITY_LABEL: "gold"})
    assert both == (500, "WorkloadPriorityClass", "gold")


def test_a_job_larger_than_its_cluster_queue_asks_for_what_fits(serve, ns):
    kueue.create_queues(ns, cpu="4")
    serve("--kueue")
    job = Job(ns, 10)
    assert sizes(job.workload) == {"driver": (1, 1), "executor": (3, 1)}
    eventually(lambda: expect.event(ns, job.driver, "3 of 10 executors", ns.name))


def test_a_job_on_volcano_gets_its_group_once_kueue_has_admitted_it(webhook, ns):
    run = jobs.launch(ns, labelled(build.application()))
    assert has_only_our_gate(run.pod)
    expect.member(run.pod, jobs.APP_GROUP)
    workload = wait_for_workload(ns, run)
    settle(webhook)
    assert not any(map(expect.reserved, ns.groups().values()))
    tell(ns, kueue.admit, workload)
    wait_until_let_go(ns, run.pod)
    eventually(lambda: expect.one_group(ns, jobs.APP_GROUP, reserves=expect.pods(2)))
    expect.member(wait_until_let_go(ns, ns.create(run.executor(run.pod))), jobs.APP_GROUP)


def test_volcano_reserves_no_more_executors_than_kueue_admitted(webhook, ns):
    run = jobs.launch(ns, labelled(build.application(executor={"instances": 20})))
    tell(ns, kueue.admit, wait_for_workload(ns, run), counts={"executor": 3})
    eventually(lambda: expect.one_group(ns, jobs.APP_GROUP, reserves=expect.pods(4)))


def test_a_driver_that_we_gate_gets_no_gang_that_would_time_out_meanwhile(webhook, ns):
    def driver(labels):
        return ns.create(Run(scheduler="yunikorn", annotations=jobs.hints(2)).driver(labels=labels))

    gang = "yunikorn.apache.org/task-groups"
    assert gang in driver({})["metadata"]["annotations"]
    assert gang not in driver(kueue.ASKS)["metadata"]["annotations"]


def test_audit_mode_gates_no_executor_of_a_job_that_runs_on_volcano(serve, webhook, ns):
    run = jobs.launch(ns, labelled(build.application()))
    tell(ns, kueue.admit, wait_for_workload(ns, run))
    eventually(lambda: expect.one_group(ns, jobs.APP_GROUP, reserves=expect.pods(2)))
    serve("--kueue", "--audit")
    executor = ns.create(run.executor(run.pod))
    expect.member(executor, jobs.APP_GROUP)
    assert not kueue.is_gated(executor)


def test_forged_reviews_cause_no_write(webhook, ns, cluster):
    waiting, running = Job(ns), Job(ns).start()
    executor = running.run_executor()
    settle(webhook)
    mark = cluster.audit_mark()
    ended = {"status": {"phase": "Failed"}}
    for pod in (
        ns.place(Run(labels=kueue.ASKS, annotations=jobs.hints(50)).driver()),
        ns.place(Run(labels=kueue.ASKS).executor()),
        ns.place(running.run.executor(running.driver)),
        build.merge(waiting.driver, {"spec": {"schedulingGates": None}}),
        build.merge(running.driver, ended),
        build.merge(executor, ended),
    ):
        assert webhook.review(pod)["allowed"]
    settle(webhook)
    assert webhook.writes(mark, ns.name) == []


def test_an_executor_cannot_claim_a_place_for_itself(webhook, ns):
    job = Job(ns).start()
    job.run_executor()
    claims = {
        kueue.COUNTED_IN: job.workload["metadata"]["name"],
        "spark-gang/gated-driver": "another",
    }
    executor = job.add_executor(annotations=claims, labels={kueue.GATED_JOB: "another"})
    assert (kueue.is_gated(executor), kueue.place_of(executor)) == (True, None)
    assert executor["metadata"]["labels"][kueue.GATED_JOB] == job.run.id
    wait_for_batch(ns, executor)
    assert still_gated(ns, executor)
