"""Jobs that ask for Kueue, and what to wait for as they go through it."""

from harness import build, jobs, kueue
from harness.api import POD, WORKLOAD
from harness.namespace import Namespace
from harness.process import eventually

MANAGED = "kueue.x-k8s.io/managed"


def as_kueue_marks_it(pod):
    """Kueue's webhook runs before ours."""
    gates = [{"name": "kueue.x-k8s.io/admission"}, {"name": "kueue.x-k8s.io/topology"}]
    metadata = {"labels": {MANAGED: "true"}, "finalizers": [MANAGED]}
    return build.merge(pod, {"metadata": metadata, "spec": {"schedulingGates": gates}})


def labelled(obj, labels=kueue.ASKS):
    return build.merge(obj, {"metadata": {"labels": labels}})


def application(name="spark-pi", **spec):
    """A Kubeflow application on the default scheduler."""
    return labelled(build.application(name, None, batchScheduler=None, **spec))


def sizes(workload):
    """The count and the cpu of each pod set."""
    return {
        name: (each["count"], kueue.requests_of(each["template"]["spec"])["cpu"])
        for name, each in kueue.pod_sets(workload).items()
    }


def workload_of(ns, run):
    ours = {"labelSelector": f"{kueue.GATED_JOB}={run.id}"}
    found = [each for each in ns.api.list(WORKLOAD, ns.name, **ours) if not kueue.is_batch(each)]
    assert len(found) == 1, found
    return found[0]


def wait_for_workload(ns, run):
    return eventually(lambda: workload_of(ns, run))


def batches_of(ns, executor):
    """Those that list it as it is now."""
    version = ns.api.reread(executor)["metadata"]["resourceVersion"]
    return [each for each in kueue.batches(ns) if version in kueue.members(each)]


def wait_for_batch(ns, executor):
    (batch,) = eventually(lambda: batches_of(ns, executor))
    return batch


def is_counted_in(pod, workload):
    return kueue.place_of(pod) == workload["metadata"]["name"]


def tell(ns, action, workload, **details):
    """Has Kueue act on the Workload as it is now."""
    return eventually(lambda: action(ns.api, ns.api.reread(workload), **details))


def wait_until_let_go(ns, pod):
    eventually(lambda: not kueue.is_gated(ns.api.reread(pod)))
    return ns.api.reread(pod)


def still_gated(ns, *pods):
    return all(kueue.is_gated(ns.api.reread(pod)) for pod in pods)


def run_on_node(ns, pod):
    """From now on its deletion takes a grace period, which ns.api.delete() ends."""
    ns.api.bind(pod, "big")
    ns.api.set_status(pod, phase="Running")


def is_terminating(ns, pod):
    return "deletionTimestamp" in ns.api.reread(pod)["metadata"]


class Job:
    """A spark-submit with hints and its Workload. Only the driver has Kueue's label."""

    def __init__(self, ns, executors=1, labels=None, **driver):
        self.ns, self.run = ns, build.Run(annotations=jobs.hints(executors))
        jobs.start(ns, self.run, labels=kueue.ASKS | (labels or {}), **driver)
        self.driver = self.run.pod
        wait_for_workload(ns, self.run)

    @property
    def workload(self):
        return workload_of(self.ns, self.run)

    def start(self, **admission):
        tell(self.ns, kueue.admit, self.workload, **admission)
        self.driver = wait_until_let_go(self.ns, self.driver)
        run_on_node(self.ns, self.driver)
        return self

    def add_executor(self, **details):
        return self.ns.create(self.run.executor(self.driver, **details))

    def run_executor(self, **details):
        executor = wait_until_let_go(self.ns, self.add_executor(**details))
        run_on_node(self.ns, executor)
        eventually(lambda: kueue.holds(self.workload, "PodsReady"))
        return executor

    def run_surplus(self, **admission):
        """An executor that runs in a batch of its own, and that batch."""
        executor = self.add_executor()
        batch = tell(self.ns, kueue.admit, wait_for_batch(self.ns, executor), **admission)
        executor = wait_until_let_go(self.ns, executor)
        run_on_node(self.ns, executor)
        eventually(lambda: kueue.holds(self.ns.api.reread(batch), "PodsReady"))
        return executor, batch


def settle(webhook):
    """Like Webhook.settle(), for the gated pods and the Workloads."""
    sentinel = Namespace(webhook.cluster)
    kueue.create_queues(sentinel)
    Job(sentinel).start()
    sentinel.api.delete_all(POD, sentinel.name)
    eventually(lambda: not sentinel.api.list(WORKLOAD, sentinel.name))
    eventually(lambda: webhook.metric("reconcile_queue_depth") == 0)
