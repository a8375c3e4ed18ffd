"""Replicas, crashes, restarts and broken watches all end in the same state."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import expect, jobs
from harness.api import GROUP, POD
from harness.build import application
from harness.jobs import APP_GROUP
from harness.process import eventually
from harness.webhook import patched

# Two creates, the patch that completes a holding group, and three deletes.
WRITES_IN_A_LIFE = 6


class TwoJobs:
    """An application with VolcanoFeatureStep, and a plain spark-submit."""

    def __init__(self, ns):
        self.ns = ns
        self.operated = jobs.feature_step_run(ns.create(application(queue=None)))
        self.plain = jobs.plain_run(annotations=jobs.hints(2))

    def create(self, pod):
        """Tries again while the webhook is down, as the operator and Spark do."""
        return eventually(lambda: self.ns.create(pod), timeout=30)

    def start(self):
        jobs.apply_native_group(self.ns, self.operated, queue="other")
        self.operated.pod = self.create(self.operated.driver())
        jobs.apply_native_group(self.ns, self.operated, self.operated.pod, queue="other")
        self.plain.pod = self.create(self.plain.driver())
        for run, group in ((self.operated, APP_GROUP), (self.plain, self.plain.native_group)):
            expect.member(self.create(run.executor(run.pod)), group)
        eventually(self.are_running, timeout=30)
        return self

    def are_running(self):
        groups = self.ns.groups()
        assert set(groups) == {APP_GROUP, self.plain.native_group}
        expect.group_is(groups[APP_GROUP], "other", expect.pods(2), self.operated.app)
        expect.group_is(groups[self.plain.native_group], "myqueue", expect.pods(3), self.plain.pod)
        return True

    def live(self):
        self.start()
        jobs.finish(self.ns, self.operated)
        jobs.finish(self.ns, self.plain)
        eventually(lambda: not self.ns.groups(), timeout=30)

    def change(self):
        """One job ends, its pods gone without trace, and the other loses its group."""
        self.ns.api.delete_all(POD, self.ns.name, labelSelector="spark-app-name=spark-pi")
        jobs.set_state(self.ns, self.operated.app, "COMPLETED")
        self.ns.api.delete(self.ns.get(GROUP, self.plain.native_group))

    def caught_up(self):
        name, owner = self.plain.native_group, self.plain.pod
        return expect.one_group(self.ns, name, "myqueue", expect.pods(3), owner)


def test_two_replicas_agree_and_then_stay_quiet(serve, ns):
    replicas = [serve(), serve(register=False)]
    mark = ns.cluster.audit_mark()
    running = TwoJobs(ns).start()
    running.change()
    eventually(running.caught_up)
    for replica in replicas:
        replica.settle()
    assert len(replicas[0].writes(mark, ns.name)) <= 4 * WRITES_IN_A_LIFE
    mark = ns.cluster.audit_mark()
    replicas[1].settle()
    assert replicas[0].writes(mark, ns.name) == []
    messages = [(event["involvedObject"]["uid"], event["message"]) for event in ns.events()]
    assert len(messages) == len(set(messages))


def test_two_replicas_that_admit_the_same_driver_at_once_make_one_group(serve, ns, proxy):
    replicas = [serve(proxy=proxy, register=False) for _ in range(2)]
    pod = ns.place(jobs.feature_step_run(ns.create(application())).driver())
    creates = proxy.inject("^POST .*/podgroups", hold=True)
    with ThreadPoolExecutor() as pool:
        responses = pool.map(lambda replica: replica.review(pod), replicas)
        eventually(lambda: creates.hits >= 2)
        creates.release()
        for response in responses:
            expect.member(patched(pod, response), APP_GROUP)
    eventually(lambda: expect.one_group(ns, APP_GROUP, reserves=expect.pods(2)))


@pytest.mark.parametrize("write_lands", [False, True])
@pytest.mark.parametrize("step", range(WRITES_IN_A_LIFE))
def test_a_kill_at_any_write_is_made_good(serve, ns, proxy, step, write_lands):
    webhook = serve(proxy=proxy)
    pattern = f"^(POST|PATCH|DELETE) .*/{ns.name}/podgroups"
    write = proxy.inject(pattern, skip=step, times=1, hold=True, drop=not write_lands)
    with ThreadPoolExecutor() as pool:
        life = pool.submit(TwoJobs(ns).live)
        eventually(lambda: write.hits or life.done(), timeout=90)
        webhook.kill()
        write.release()
        webhook.start()
        life.result()
    assert write.hits == 1


def test_what_happened_while_we_were_down_is_caught_up(webhook, ns):
    running = TwoJobs(ns).start()
    webhook.kill()
    running.change()
    webhook.start()
    eventually(running.caught_up)


def test_an_expired_watch_is_listed_again(serve, ns, proxy):
    serve(proxy=proxy)
    running = TwoJobs(ns).start()
    proxy.mute_watches()
    running.change()
    # Resuming from the old version would replay the changes, and hide a missing list.
    proxy.requests.clear()
    proxy.end_watches(expired=True)
    eventually(running.caught_up)

    def listed_pods():
        asked = [request for request, _ in proxy.requests]
        return any(r.startswith("GET /api/v1/pods?") and "watch=" not in r for r in asked)

    eventually(listed_pods)


@pytest.mark.slow
def test_a_silent_watch_is_given_up(serve, ns, proxy):
    serve(proxy=proxy)
    running = TwoJobs(ns).start()
    proxy.mute_watches()
    running.change()
    eventually(running.caught_up, timeout=55)


@pytest.mark.slow
def test_an_api_server_restart_is_ridden_out(webhook, ns):
    running = TwoJobs(ns).start()
    ns.cluster.stop_api_server()
    try:
        assert webhook.ready()
    finally:
        ns.cluster.start_api_server()
    running.change()
    eventually(running.caught_up, timeout=60)
