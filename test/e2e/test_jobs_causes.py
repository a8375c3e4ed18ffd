"""The state and the cause that `jobs` gives a job, from saved objects."""

import pytest
from harness import build, jobs, kueue
from harness.saved import container_waits, pods, unschedulable

CASES = []
TAINT = {"key": "team", "value": "ml", "effect": "NoSchedule"}
NO_QUOTA = {"QuotaReserved": False}


def case(state, cause, *words):
    """The function builds a cluster with a job called "job", whose reason has these words."""

    def add(arrange):
        CASES.append(pytest.param(arrange, state, cause, words, id=arrange.__name__))
        return arrange

    return add


@case("Running", None)
def whole(saved):
    saved.running("job")


@case("Submitting", "not-submitted")
def just_created(saved):
    saved.minutes = 0
    saved.application()


@case("Stuck", "not-submitted", "operator")
def ignored_by_its_operator(saved):
    saved.application()


@case("Stuck", "submission-failed")
def submission_failed(saved):
    saved.application(state="SUBMISSION_FAILED")


@case("Stuck", "refused", "nowhere", "does not exist")
def missing_queue_before_its_driver(saved):
    saved.application(queue="nowhere")


@case("Stuck", "refused", "nowhere", "does not exist")
def missing_queue(saved):
    saved.volcano(queue="nowhere", phase="Pending")


@case("Stuck", "refused", "is not open")
def closed_queue(saved):
    saved.q["status"]["state"] = "Closed"
    saved.volcano(phase="Pending")


@case("Submitting", "no-driver", "RUNNING")
def its_driver_was_deleted(saved):
    saved.application(state="RUNNING")


@case("Suspended", "suspended")
def suspended(saved):
    saved.application(suspend=True)


@case("Ended", "ended", "COMPLETED")
def completed(saved):
    saved.application(state="COMPLETED")


@case("Waiting", "gated", "example.com/hold")
def someone_elses_gate(saved):
    saved.volcano(schedulingGates=[{"name": "example.com/hold"}])


@case("Stuck", "bad-group", "spark-job-pg does not exist")
def missing_group(saved):
    saved.objects.remove(saved.volcano().group)


@case("Stuck", "bad-group", "minMember 8")
def min_member_that_counts_executors(saved):
    saved.volcano().group["spec"]["minMember"] = 8


@case("Waiting", "queue-full", 'queue "q" has 1 of its 4 cpu free', "needs 2")
def waiting_its_turn(saved):
    saved.running(wants=2)
    saved.volcano(phase="Pending")


@case("Waiting", "queue-full", 'queue "q" has 1 of its 4 cpu free', "needs 3")
def held_in_line(saved):
    saved.running(wants=2)
    saved.held(wants=2)


@case("Waiting", "queue-full", "1 of its 5 cpu free", "needs 3")
def refused_by_the_coscheduling_plugin(saved):
    saved.node["status"]["allocatable"]["cpu"] = "5"
    saved.minutes = 0
    saved.coscheduled("holder", "Running", wants=3, driver="Running", executors=["Running"] * 3)
    saved.coscheduled("job", "Scheduling", wants=2, status=unschedulable("resource gap: map[cpu"))


@case("Waiting", "priority", 'higher priority waits in queue "q"')
def behind_a_job_of_higher_priority(saved):
    saved.running(wants=1)
    saved.minutes = 0
    saved.held("urgent", wants=3, priority=10)
    saved.held()


@case("Waiting", "not-let-go", "has not let it go")
def just_held_in_an_empty_queue(saved):
    saved.minutes = 0
    saved.held()


@case("Stuck", "not-let-go", "has not let it go")
def still_held_in_an_empty_queue(saved):
    saved.held()


@case("Waiting", "not-let-go", "what fits")
def still_held_long_after_max_wait(saved):
    saved.running(wants=1)
    saved.held(wants=3)


@case("Stuck", "refused", "does not fit even with its fewest")
def held_for_a_queue_that_is_too_small(saved):
    saved.q["spec"]["capability"] = {"cpu": "1"}
    saved.held()


@case("Waiting", "awaits-nodes", "other jobs have already started")
def held_behind_jobs_that_hope_for_larger_nodes(saved):
    saved.node.update(build.node("big", "2"))
    saved.add_global(build.node("second", "2"))
    saved.q["spec"].pop("capability")
    for run in (saved.volcano("a"), saved.volcano("b"), saved.held()):
        run.app["spec"]["executor"]["cores"] = 3


@case("Waiting", "queue-full", 'queue "parent" has 0 of its 4 cpu free')
def a_full_parent(saved):
    saved.queue("parent", capability={"cpu": "4"})
    saved.queue("a", parent="parent")
    saved.queue("b", parent="parent")
    saved.running(queue="a")
    saved.volcano(queue="b", phase="Pending")


@case("Waiting", "borrowed", 'queue "a" reserves more than its share')
def a_sibling_above_its_share(saved):
    saved.queue("parent", capability={"cpu": "4"})
    saved.queue("a", parent="parent", deserved=pods(2))
    saved.queue("b", parent="parent", deserved=pods(2))
    saved.running(queue="a")
    saved.volcano(queue="b", phase="Pending")


@case("Stuck", "left-over", "ended jobs")
def the_group_of_an_ended_job(saved):
    old = saved.application("old", state="COMPLETED")
    saved.add(jobs.operator_group(old, queue="q", minResources=pods(4), phase="Inqueue"))
    saved.volcano(phase="Pending")


@case("Waiting", "queue-full", "1 of its 4 cpu free", "pods that are not Spark's")
def a_deployment_in_its_queue(saved):
    name = "podgroup-0b5d6a3e-6f0c-4c58-9d0e-1f2a3b4c5d6e"
    saved.add(build.group(name, queue="q", minResources=pods(3), phase="Running"))
    server = build.pod("web", None, {build.GROUP_NAME: name}, schedulerName="volcano")
    server["spec"]["containers"] = [build.container("main", "3")]
    saved.pod(server, "Running")
    saved.volcano(phase="Pending")


@case("Stuck", "too-large", "needs 11", "never")
def a_reservation_beyond_its_queue(saved):
    run = saved.volcano(phase="Pending", wants=10)
    run.app["metadata"]["annotations"] = {"spark-gang/reservation": "full"}


@case("Stuck", "deadlock", "0 of its 2 cpu")
def drivers_that_fill_their_queue(saved):
    saved.q["spec"]["capability"] = {"cpu": "2"}
    for name in ("job", "rival"):
        saved.volcano(name, phase="Running", reserves=1, driver="Running", executors=["Pending"])


@case("Partial", "queue-full", "an executor needs 1")
def more_executors_than_its_queue_holds(saved):
    executors = ["Running"] * 3 + ["Pending"]
    saved.volcano(phase="Running", wants=4, reserves=2, driver="Running", executors=executors)


@case("Stuck", "quota", 'ResourceQuota "team"', "an executor needs 1")
def drivers_that_fill_a_quota(saved):
    saved.quota({"requests.cpu": "2"}, {"requests.cpu": "2"})
    saved.volcano(phase="Running", driver="Running")


@case("Stuck", "executors-refused", 'ResourceQuota "team"', "with nothing else running")
def a_quota_that_only_its_driver_fits(saved):
    saved.quota({"requests.cpu": "1"}, {"requests.cpu": "1"})
    saved.volcano(phase="Running", driver="Running")


@case("Waiting", "quota", "0 of its 3 pods")
def a_quota_that_another_job_will_free(saved):
    saved.quota({"pods": "3"}, {"pods": "3"})
    saved.running(wants=1)
    saved.volcano(phase="Running", driver="Running")


@case("Stuck", "quota", "its driver needs 1408Mi")
def no_quota_for_its_driver(saved):
    saved.quota({"limits.memory": "1Gi"}, {"limits.memory": "0"})
    saved.application(state="SUBMISSION_FAILED")


@case("Starting", "no-executors")
def a_quota_for_other_pods_is_no_cause(saved):
    saved.quota({"pods": "1"}, {"pods": "1"})["spec"]["scopes"] = ["BestEffort"]
    saved.volcano(phase="Running", driver="Running")


@case("Stuck", "no-node-large-enough", "an executor needs 40 cpu", "32")
def an_executor_larger_than_every_node(saved):
    saved.node.update(build.node("big", "32"))
    saved.add_global(build.node("second", "32"))
    saved.q["spec"].pop("capability")
    run = saved.volcano(phase="Running", driver="Running")
    saved.pod(run.executor(run.pod, cpu="40"))


@case("Stuck", "node-selector", "pool=sprak")
def a_mistyped_selector(saved):
    saved.node["metadata"]["labels"] |= {"pool": "spark", "disk": "ssd"}
    saved.volcano(nodeSelector={"disk": "ssd", "pool": "sprak"})


@case("Stuck", "taints", "team=ml:NoSchedule")
def tainted_nodes(saved):
    saved.node["spec"] = {"taints": [TAINT]}
    saved.volcano(tolerations=[TAINT | {"value": "etl"}])


@case("Stuck", "no-scheduler")
def a_tolerated_taint_is_no_cause(saved):
    saved.node["spec"] = {"taints": [TAINT]}
    saved.volcano(tolerations=[{"operator": "Exists"}])


@case("Stuck", "no-nodes", "cordoned")
def its_only_node_is_cordoned(saved):
    saved.add_global(build.node("second") | {"spec": {"unschedulable": True}})
    saved.volcano(nodeSelector={"kubernetes.io/hostname": "second"})


@case("Stuck", "not-enqueued", "has room")
def refused_by_an_empty_queue(saved):
    saved.volcano(phase="Pending")


@case("Waiting", "not-enqueued", "has room")
def refused_while_others_run(saved):
    saved.running(wants=1)
    saved.volcano(phase="Pending")


@case("Waiting", "unschedulable", "1 Insufficient cpu")
def the_schedulers_own_message(saved):
    saved.running(wants=1)
    saved.volcano(status=unschedulable("0/1 nodes are available: 1 Insufficient cpu."))


@case("Waiting", "no-scheduler")
def not_looked_at_yet(saved):
    saved.minutes = 0
    saved.volcano()


@case("Stuck", "no-scheduler", '"volcano"')
def no_node_was_saved(saved):
    saved.objects.remove(saved.node)
    saved.volcano()


@case("Starting", "starting", "its driver")
def creating_its_container(saved):
    saved.volcano(nodeName="big", status=container_waits("ContainerCreating"))


@case("Stuck", "cannot-start", "ImagePullBackOff: no such tag")
def a_missing_image(saved):
    saved.volcano(nodeName="big", status=container_waits("ImagePullBackOff", "no such tag"))


@case("Starting", "no-executors", "0 of its 2")
def a_driver_that_has_asked_for_none(saved):
    saved.volcano(phase="Running", wants=2, driver="Running")


@case("Stuck", "starting")
def creating_its_container_for_a_quarter_of_an_hour(saved):
    saved.minutes = 15
    bound = {"type": "PodScheduled", "status": "True", "lastTransitionTime": kueue.minutes_ago(15)}
    saved.volcano(nodeName="big", status={"conditions": [bound]})


@case("Running", None)
def idle_under_dynamic_allocation(saved):
    run = saved.volcano(phase="Running", driver="Running")
    run.app["spec"]["dynamicAllocation"] = {"enabled": True, "minExecutors": 0}


@case("Stuck", "no-scheduler", '"yunikorn"')
def yunikorn_is_not_running(saved):
    saved.yunikorn()


@case("Waiting", "no-scheduler", "other jobs run in its queue")
def yunikorn_runs_others(saved):
    saved.yunikorn("holder", driver="Running", executors=["Running"])
    saved.yunikorn()


@case("Stuck", "node-selector", "a placeholder selects pool=none")
def yunikorns_placeholder_fits_nowhere(saved):
    owners = [build.owner(saved.yunikorn().pod)]
    notes = {"yunikorn.apache.org/placeholder": "true"}
    saved.pod(build.pod("tg-0", None, notes, owners, nodeSelector={"pool": "none"}))


@case("Waiting", "queue-full", 'ClusterQueue "pool": insufficient unused quota for cpu')
def kueue_has_no_quota(saved):
    saved.cluster_queue()
    saved.gated(conditions=NO_QUOTA)


@case("Waiting", "admission-check")
def kueues_admission_check(saved):
    saved.cluster_queue()
    saved.gated(conditions={"QuotaReserved": True})


@case("Stuck", "refused", "no such flavor")
def an_inactive_cluster_queue(saved):
    inactive = kueue.condition("Active", False, "FlavorNotFound", "no such flavor")
    saved.cluster_queue()["status"]["conditions"] = [inactive]
    saved.gated(conditions=NO_QUOTA)


@case("Stuck", "refused", kueue.QUEUE)
def a_missing_local_queue(saved):
    saved.namespace = "rival"
    saved.cluster_queue()
    saved.namespace = "default"
    saved.gated(conditions=NO_QUOTA)


@case("Stuck", "gated", "no Workload")
def gated_with_no_webhook_to_lift_it(saved):
    saved.cluster_queue()
    saved.gated("earlier", NO_QUOTA)
    saved.gated()


@pytest.mark.parametrize(("arrange", "state", "cause", "words"), CASES)
def test_cause(saved, arrange, state, cause, words):
    arrange(saved)
    status = saved.look()
    job = status.jobs("--all")["job"]
    assert (job["state"], job.get("cause")) == (state, cause), job.get("reason")
    assert all(word in job["reason"] for word in words), job["reason"]
    assert job.get("fix") or state != "Stuck"
    story = " ".join(status.text("jobs", "job").split())
    assert f"State {state}" in story
    assert all(job[key] in story for key in ("reason", "fix") if job.get(key))
