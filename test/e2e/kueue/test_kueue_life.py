"""An admitted job: its flavors, its executors' places, eviction and the end."""

import time

import pytest
from harness import build, expect, jobs, kueue
from harness.api import CLUSTER_QUEUE, WORKLOAD
from harness.process import eventually
from kueue_jobs import (
    Job,
    application,
    batches_of,
    is_counted_in,
    is_terminating,
    run_on_node,
    settle,
    sizes,
    still_gated,
    tell,
    wait_for_batch,
    wait_for_workload,
    wait_until_let_go,
)

ADMITTED = "spark-gang/admitted-executors"
SURPLUS_HANDICAP = 1_000_000_001
TOO_LARGE = (
    "couldn't assign flavors to pod set executor: insufficient quota for cpu in flavor plain, "
    "previously considered podsets requests (1) + current podset request (4) > maximum capacity (3)"
)


def toleration(key):
    return {"key": key, "operator": "Exists", "effect": "NoSchedule"}


def pool(ns, name):
    return kueue.flavor(ns.api, name, nodeLabels={"pool": name}, tolerations=[toleration(name)])


def placement(pod):
    """Without the tolerations that the API server gives every pod."""
    keys = [each["key"] for each in pod["spec"]["tolerations"]]
    return pod["spec"].get("nodeSelector"), [key for key in keys if "kubernetes.io" not in key]


def test_each_role_gets_its_flavor_beside_its_own_placement(webhook, ns):
    job = Job(ns, nodeSelector={"zone": "a"}, tolerations=[toleration("mine")])
    asked = kueue.pod_sets(job.workload)["driver"]["template"]
    assert placement(asked) == ({"zone": "a"}, ["mine"])
    job.start(flavors={"driver": pool(ns, "steady"), "executor": pool(ns, "spot")})
    assert placement(job.driver) == ({"zone": "a", "pool": "steady"}, ["mine", "steady"])
    assert placement(job.run_executor()) == ({"pool": "spot"}, ["spot"])


def test_pods_wait_for_admission_checks_and_get_what_those_add(webhook, ns):
    job = Job(ns)
    tell(ns, kueue.admit, job.workload, checks_pass=False)
    settle(webhook)
    assert still_gated(ns, job.driver)
    update = {"name": "executor", "annotations": {"ticket": "7"}, "nodeSelector": {"new": "yes"}}
    job.start(admissionChecks=[{"name": "nodes", "state": "Ready", "podSetUpdates": [update]}])
    executor = job.run_executor()
    assert executor["metadata"]["annotations"]["ticket"] == "7"
    assert (placement(job.driver), placement(executor)) == ((None, []), ({"new": "yes"}, []))


def test_an_executor_within_the_reservation_costs_one_call_and_its_admission_none(
    webhook, ns, cluster
):
    job = Job(ns, 4).start()
    job.run_executor()
    settle(webhook)
    mark = cluster.audit_mark()
    job.ns.create(job.run.executor(job.driver), dryRun="All")
    executors = [job.run_executor() for _ in range(3)]
    settle(webhook)
    targets = [(call["verb"], call.get("objectRef", {})) for call in webhook.calls(mark)]
    calls = [(verb, each.get("name")) for verb, each in targets if each.get("namespace") == ns.name]
    assert calls == [("patch", executor["metadata"]["name"]) for executor in executors]


def test_executors_that_wait_together_share_a_batch_which_only_shrinks(webhook, ns):
    job = Job(ns).start()
    job.run_executor()
    first = job.add_executor()
    alone = wait_for_batch(ns, first)
    later = [job.add_executor() for _ in range(3)]
    settle(webhook)
    assert kueue.batches(ns) == [alone]
    tell(ns, kueue.admit, alone)
    batch = wait_for_batch(ns, later[0])
    asked = kueue.pod_sets(batch)["executor"]
    assert (asked["count"], asked["minCount"]) == (3, 1)
    assert batch["spec"]["priority"] == -SURPLUS_HANDICAP

    tell(ns, kueue.admit, batch, counts={"executor": 2})
    assert all(is_counted_in(wait_until_let_go(ns, pod), batch) for pod in later[:2])
    eventually(lambda: len(batches_of(ns, later[2])) == 2)
    assert still_gated(ns, later[2])
    ns.api.delete(later[0])
    assert is_counted_in(wait_until_let_go(ns, later[2]), batch)
    ns.api.delete(later[1])
    eventually(lambda: kueue.counted(ns.api.reread(batch)) == {"executor": 1})
    ns.api.delete(later[2])
    eventually(lambda: kueue.batches(ns) == [ns.api.reread(alone)])


def test_the_oldest_waiting_executor_takes_a_freed_place_and_leaves_the_queue(webhook, ns):
    job = Job(ns).start()
    first = job.run_executor()
    second = job.add_executor()
    batch = wait_for_batch(ns, second)
    third = job.add_executor()
    ns.api.set_status(first, phase="Failed")
    assert is_counted_in(wait_until_let_go(ns, second), job.workload)
    eventually(lambda: not ns.api.reread(batch))
    assert wait_for_batch(ns, third) and still_gated(ns, third)
    ns.api.delete(third)
    eventually(lambda: ns.api.list(WORKLOAD, ns.name) == [job.workload])


def test_an_executor_that_is_larger_or_in_another_flavor_takes_no_place(webhook, ns):
    job = Job(ns).start()
    first = job.run_executor()
    elsewhere, batch = job.run_surplus(flavors={"executor": pool(ns, "gpu")})
    assert placement(elsewhere) == ({"pool": "gpu"}, ["gpu"])
    ns.api.delete(first)
    large = job.add_executor(cpu="4", labels={"spark-exec-resourceprofile-id": "1"})
    eventually(lambda: kueue.counted(job.workload) == {"driver": 1, "executor": 0})
    assert sizes(wait_for_batch(ns, large)) == {"executor": (1, 4)}
    assert still_gated(ns, large)
    assert kueue.counted(ns.api.reread(batch)) == {"executor": 1}


def test_the_first_in_line_settles_for_less_and_runs_with_what_it_gets(serve, ns):
    serve("--kueue", "--max-wait=1s")
    conf = {"spark.dynamicAllocation.enabled": "true", "spark.executor.instances": "4"}
    run = jobs.submit(ns, conf, run=build.Run(labels=kueue.ASKS))
    workload = tell(ns, kueue.refuse, wait_for_workload(ns, run))
    eventually(lambda: kueue.pod_sets(ns.api.reread(workload))["executor"].get("minCount") == 1)
    tell(ns, kueue.admit, workload, counts={"executor": 1})
    eventually(lambda: expect.event(ns, run.pod, "1 of 4 executors"))
    wait_until_let_go(ns, ns.create(run.executor(run.pod)))
    wait_for_batch(ns, ns.create(run.executor(run.pod)))


def test_unused_places_go_back_while_another_job_waits(serve, ns):
    ns.api.set_status(ns.api.get(CLUSTER_QUEUE, ns.name), pendingWorkloads=1)
    serve("--kueue", "--max-wait=1s")
    job = Job(ns, 4).start()
    job.run_executor()
    eventually(lambda: kueue.counted(job.workload) == {"driver": 1, "executor": 1})
    wait_for_batch(ns, job.add_executor())


def test_places_that_an_earlier_release_was_giving_back_stay_given_back(webhook, ns):
    job = Job(ns, 4).start()
    job.run_executor()
    ns.api.patch(job.driver, {"metadata": {"annotations": {"spark-gang/places": "1"}}})
    eventually(lambda: kueue.counted(job.workload) == {"driver": 1, "executor": 1})
    wait_for_batch(ns, job.add_executor())


def test_a_batch_whose_executor_went_during_an_outage_is_deleted(webhook, ns):
    job = Job(ns).start()
    job.run_executor()
    executor, batch = job.run_surplus()
    webhook.stop()
    ns.api.delete(executor)
    webhook.start()
    eventually(lambda: not ns.api.reread(batch))
    assert kueue.counted(job.workload) == {"driver": 1, "executor": 1}


def test_evicting_a_surplus_executor_takes_only_that_pod(webhook, ns):
    job = Job(ns).start()
    first = job.run_executor()
    second, own = job.run_surplus()
    tell(ns, kueue.evict, own)
    eventually(lambda: is_terminating(ns, second))
    settle(webhook)
    assert kueue.counted(ns.api.reread(own))
    assert not is_terminating(ns, first) and not is_terminating(ns, job.driver)
    ns.api.delete(second)
    eventually(lambda: not ns.api.reread(own))
    eventually(lambda: expect.event(ns, job.driver, "quota for 1 executor of", "make room"))


def test_a_preempted_job_gives_back_what_is_needed_and_its_driver_last(webhook, ns):
    job = Job(ns, 3).start()
    oldest, *newer = (job.run_executor() for _ in range(3))
    preemptor = kueue.preemptor(ns, cpu=2)
    settle(webhook)
    tell(ns, kueue.evict, job.workload, by=preemptor)
    eventually(lambda: all(is_terminating(ns, pod) for pod in newer))
    assert kueue.counted(job.workload) == {"driver": 1, "executor": 3}
    for pod in newer:
        ns.api.delete(pod)
    eventually(lambda: kueue.counted(job.workload) == {"driver": 1, "executor": 1})
    assert not kueue.holds(job.workload, "Evicted") and not kueue.holds(job.workload, "Preempted")
    assert not is_terminating(ns, oldest) and not is_terminating(ns, job.driver)
    eventually(lambda: expect.event(ns, job.driver, "quota for 2 executors of"))

    tell(ns, kueue.evict, job.workload, by=preemptor)
    eventually(lambda: is_terminating(ns, oldest) and is_terminating(ns, job.driver))


def test_an_evicted_job_keeps_its_quota_until_its_last_pod_is_gone(webhook, ns):
    job = Job(ns).start()
    pods = [job.driver, job.run_executor(), job.run_surplus()[0]]
    tell(ns, kueue.evict, job.workload, reason="ClusterQueueStopped")
    eventually(lambda: all(is_terminating(ns, pod) for pod in pods))
    eventually(lambda: expect.event(ns, job.driver, "Kueue evicted", "to make room for another"))
    ns.api.delete(pods.pop(0))
    settle(webhook)
    assert sum(bool(kueue.counted(each)) for each in ns.api.list(WORKLOAD, ns.name)) == 2
    for pod in pods:
        ns.api.delete(pod)
    eventually(lambda: not ns.api.list(WORKLOAD, ns.name))


def test_the_operators_retry_queues_again_under_the_same_driver_name(webhook, ns):
    first = jobs.launch(ns, application())
    workload = tell(ns, kueue.admit, wait_for_workload(ns, first))
    wait_until_let_go(ns, first.pod)
    tell(ns, kueue.evict, workload, reason="ClusterQueueStopped")
    eventually(lambda: not ns.api.reread(first.pod))
    retry = jobs.start(ns, build.Run(first.app))
    assert not kueue.counted(wait_for_workload(ns, retry))
    eventually(lambda: not ns.api.reread(workload))
    assert still_gated(ns, retry.pod)


def test_a_job_that_is_evicted_before_it_starts_waits_again(webhook, ns):
    job = Job(ns)
    tell(ns, kueue.admit, job.workload, checks_pass=False)
    tell(ns, kueue.evict, job.workload)
    eventually(lambda: not kueue.counted(job.workload))
    assert kueue.holds(job.workload, "Requeued") and "admission" not in job.workload["status"]
    assert still_gated(ns, job.driver)
    job.start()


def test_client_mode_loses_its_executors_to_an_eviction_and_waits_with_the_next(webhook, ns):
    run = build.Run(labels=kueue.ASKS)
    first = ns.create(run.executor())
    workload = tell(ns, kueue.admit, wait_for_workload(ns, run))
    run_on_node(ns, wait_until_let_go(ns, first))
    tell(ns, kueue.evict, workload, reason="ClusterQueueStopped")
    eventually(lambda: is_terminating(ns, first))
    replacement = ns.create(run.executor())
    ns.api.delete(first)
    eventually(lambda: not kueue.counted(ns.api.reread(workload)))
    assert still_gated(ns, replacement)
    tell(ns, kueue.admit, workload)
    wait_until_let_go(ns, replacement)


@pytest.mark.parametrize("phase", ["Succeeded", "Failed"])
def test_the_end_frees_the_quota_once_no_executor_runs(webhook, ns, phase):
    job = Job(ns).start()
    running, waiting = job.run_executor(), job.add_executor()
    wait_for_batch(ns, waiting)
    ns.api.set_status(job.driver, phase=phase)
    eventually(lambda: not ns.api.reread(waiting) and not kueue.batches(ns))
    assert kueue.counted(job.workload) and not is_terminating(ns, running)
    ns.api.delete(running)
    eventually(lambda: kueue.holds(job.workload, "Finished"))
    assert kueue.conditions(job.workload)["Finished"]["reason"] == phase
    ns.api.delete(job.driver)
    eventually(lambda: not kueue.workloads(ns))


def test_a_running_job_whose_workload_is_deleted_is_counted_again(webhook, ns):
    job = Job(ns).start()
    ns.api.delete(job.workload)
    workload = wait_for_workload(ns, job.run)
    executor = job.add_executor()
    settle(webhook)
    assert still_gated(ns, executor) and not is_terminating(ns, job.driver)
    tell(ns, kueue.admit, workload)
    wait_until_let_go(ns, executor)


def test_a_pod_set_has_limits_so_that_a_limit_range_cannot_refuse_it(webhook, ns):
    for pod_set in kueue.pod_sets(Job(ns).workload).values():
        (container,) = pod_set["template"]["spec"]["containers"]
        assert container["resources"]["limits"] == container["resources"]["requests"]


def test_an_executor_that_never_started_does_not_keep_a_dead_jobs_quota(webhook, ns):
    job = Job(ns).start()
    unplaced = wait_until_let_go(ns, job.add_executor())
    ns.api.set_status(job.driver, phase="Failed")
    eventually(lambda: not ns.api.reread(unplaced) and not kueue.counted(job.workload))


def test_an_initial_executor_with_no_place_goes_ahead_of_waiting_jobs(webhook, ns):
    job = Job(ns).start()
    first = job.add_executor(cpu="4")
    eventually(lambda: kueue.counted(job.workload) == {"driver": 1, "executor": 0})
    vital = wait_for_batch(ns, first)
    assert vital["spec"]["priority"] == 1
    tell(ns, kueue.admit, vital)
    wait_until_let_go(ns, first)
    eventually(lambda: ns.api.reread(vital)["spec"]["priority"] == 0)
    second = job.add_executor(cpu="4")
    assert wait_for_batch(ns, second)["spec"]["priority"] == -SURPLUS_HANDICAP
    ns.api.delete(first)
    eventually(lambda: [each["spec"]["priority"] for each in batches_of(ns, second)] == [1])


def set_reserved(ns, name, cpu):
    usage = [{"name": "plain", "resources": [{"name": "cpu", "total": str(cpu)}]}]
    ns.api.set_status(
        ns.api.get(CLUSTER_QUEUE, name),
        reservingWorkloads=int(cpu > 0),
        flavorsReservation=usage,
        conditions=[kueue.condition("Active", True, "Ready")],
    )


def min_count(job):
    return kueue.pod_sets(job.workload)["executor"].get("minCount")


def refused_job(ns, executors, message=None, **asks):
    job = Job(ns, executors, annotations={f"spark-gang/{k}": v for k, v in asks.items()})
    tell(ns, kueue.refuse, job.workload, message=message)
    return job


def test_a_cluster_queue_that_is_idle_for_a_moment_makes_no_full_job_smaller(webhook, ns):
    set_reserved(ns, ns.name, 1)
    job = refused_job(ns, 4, TOO_LARGE, reservation="full")
    time.sleep(4)
    set_reserved(ns, ns.name, 0)
    time.sleep(1)
    assert not min_count(job)
    eventually(lambda: min_count(job) == 1)


def test_a_busy_cohort_makes_a_job_smaller_only_after_its_own_max_wait(webhook, ns):
    cohort, lender = {"spec": {"cohortName": ns.name}}, f"{ns.name}-lender"
    ns.api.patch(ns.api.get(CLUSTER_QUEUE, ns.name), cohort)
    ns.api.apply(build.resource(CLUSTER_QUEUE, lender, **cohort))
    set_reserved(ns, lender, 2)
    Job(ns).start(cluster_queue=lender)
    patient = refused_job(ns, 4)
    full = refused_job(ns, 4, TOO_LARGE, **{"reservation": "full", "max-wait": "1s"})
    hasty = refused_job(ns, 4, **{"max-wait": "4s"})
    eventually(lambda: min_count(hasty) == 1)
    assert not min_count(patient) and not min_count(full)
    set_reserved(ns, lender, 0)
    eventually(lambda: min_count(full) == 1)


def test_only_a_full_job_waits_past_max_wait_for_the_room_of_other_jobs(serve, ns):
    kueue.create_queues(ns, cpu="6")
    serve("--kueue", "--max-wait=1s")
    Job(ns).start()
    full, auto = refused_job(ns, 4, reservation="full"), refused_job(ns, 4)
    eventually(lambda: min_count(auto) == 1)
    assert not min_count(full)


def test_idle_places_go_to_a_job_in_line_but_those_of_a_slow_driver_do_not(serve, ns):
    kueue.create_queues(ns, cpu="10")
    serve("--kueue", "--max-wait=1s")
    slow = Job(ns, 4)
    tell(ns, kueue.admit, slow.workload)
    wait_until_let_go(ns, slow.driver)
    idle = Job(ns, 4).start()
    idle.run_executor()
    refused_job(ns, 2)
    ns.api.set_status(ns.api.get(CLUSTER_QUEUE, ns.name), pendingWorkloads=1)
    eventually(lambda: kueue.counted(idle.workload) == {"driver": 1, "executor": 1})
    assert ns.api.reread(idle.driver)["metadata"]["annotations"][ADMITTED] == "1"
    assert kueue.counted(slow.workload) == {"driver": 1, "executor": 4}
