"""What each way of starting Spark does to the API server. life.py chooses the order."""

from typing import NamedTuple

from harness import build, expect, jobs
from harness.api import GROUP, path_of
from harness.build import APP_ID, GROUP_NAME, QUEUE_NAME

from .client import store_pod, unless_overtaken
from .history import History, Wrong
from .volcano import group_of

ROOMY_QUEUES = ("default", "myqueue", "other")


class Ask(NamedTuple):
    queue: str
    executors: int
    cores: int  # Of each executor.


class Job:
    """spark-submit in cluster mode, with hints. The others say how they differ."""

    has_driver = True
    has_fixed_id = False
    group_is_managed = True
    follows_changes = False  # Whether a change must reach a run that still waits.

    def __init__(self, world, ns, name, random):
        self.api, self.kubelet = world.submitter, world.admin
        self.ns, self.name, self.random = ns, name, random
        self.history, self.run_ids, self.group_names = History(), [], set()
        # Nobody takes the reservation from a group that is not ours, so it would fill the queue.
        self.queues = (
            (*ROOMY_QUEUES, world.full_queue.name) if self.group_is_managed else ROOMY_QUEUES
        )
        self.ask = Ask(random.choice(self.queues), random.randint(1, 5), random.randint(1, 2))
        self.acceptable = []  # What was asked as the first pod was stored, and since.
        self.app = self.run = self.owner = self.group_name = self.users_group = None
        self.members, self.finished = [], []  # The live pods, first pod first, and the kept ones.
        self.bound = self.went_wrong = False
        self.starts = self.refusals = 0

    @property
    def has_finished_pod(self):
        return any(group_of(pod) == self.group_name for pod in self.finished)

    def size(self, ask):
        pods = ask.executors + self.has_driver
        return expect.size(ask.executors * ask.cores + self.has_driver, f"{pods * 1408}Mi")

    def create(self):
        """Stores what outlasts the runs."""

    def change(self):
        ask, random = self.ask, self.random
        queue = {"queue": random.choice([each for each in self.queues if each != ask.queue])}
        size = {"executors": (ask.executors + random.randrange(4)) % 5 + 1}
        size["cores"] = random.randint(1, 2)
        self.ask = ask._replace(**random.choice([queue, size, queue | size]))
        self.store_ask()
        self.history.add(f"changed to {self.ask}")

    def store_ask(self):
        """Without an application, only the next run's pods show a change."""

    def prepare(self):
        """All that comes before a run's first pod."""
        if not (self.has_fixed_id and self.run_ids):
            self.run_ids.append(f"spark-{self.random.getrandbits(128):032x}")
        run = self.run = build.Run(self.app, "volcano", {APP_ID: self.run_ids[-1]})
        run.id, run.native_group = self.run_ids[-1], f"{self.run_ids[-1]}-podgroup"
        if not self.app:
            run.name = f"{self.name}-{self.random.getrandbits(32):08x}"
        self.group_name = self.expected_group()
        self.group_names |= {self.group_name, run.native_group}

    def expected_group(self):
        return self.run.native_group

    def annotations(self):
        return {QUEUE_NAME: self.ask.queue, **jobs.hints(self.ask.executors, str(self.ask.cores))}

    def submit(self):
        """Stores the run's first pod."""
        self.run.annotations, self.acceptable = self.annotations(), [self.ask]
        if self.has_driver:
            self.owner = self._store(self.run.driver())
        else:
            self.add_executor()

    def submitted(self):
        """What the launcher does once it has its first pod."""

    def add_executor(self):
        self._store(self.run.executor(self.owner, cpu=str(self.acceptable[0].cores)))

    def _store(self, pod):
        name = pod["metadata"]["name"]
        self.history.add(f"creating {name} for {self.acceptable[0]}")
        stored = store_pod(self, pod)
        self.members.append(stored)
        if (group_of(stored), stored["spec"]["schedulerName"]) != (self.group_name, "volcano"):
            raise Wrong(f"{name} is in group {group_of(stored)}, not {self.group_name}")
        return stored

    def _delete(self, obj):
        self.api.delete(obj)
        self.history.add(f"deleted {obj['kind']} {obj['metadata']['name']}")

    def finish(self):
        """The bound pod succeeds and stays. Spark deletes the rest, as a rule a client's too."""
        first, *others = self.members
        for pod in others:
            self._delete(pod)
        if self.has_driver or self.random.random() < 0.5:
            self.kubelet.set_status(first, phase="Succeeded")
            self.finished.append(first)
            self.history.add(f"{first['metadata']['name']} succeeded")
        else:
            self._delete(first)
        self.members, self.bound = [], False

    def _delete_pods(self, keep_finished=False):
        pods = self.members + ([] if keep_finished else self.finished)
        for pod in pods:
            self._delete(pod)
        self.members, self.bound = [], False
        self.finished = self.finished if keep_finished else []
        self._collect(pods)

    def _collect(self, owners):
        """The garbage collector. It may be late, except for groups that only it removes."""
        uids = {owner["metadata"]["uid"] for owner in owners}
        if not uids or (self.group_is_managed and self.random.random() < 0.7):
            return
        for name in sorted(self.group_names):
            group = self.kubelet.get(GROUP, name, self.ns.name)
            references = group["metadata"].get("ownerReferences", []) if group else []
            if any(reference["uid"] in uids for reference in references):
                options = {"preconditions": {"uid": group["metadata"]["uid"]}}
                unless_overtaken(self.kubelet.request, "DELETE", path_of(group), options)
                self.history.add(f"collected {name}")

    def make_way(self):
        """Ends the run, if it has not ended, so that another can follow."""
        self._delete_pods(keep_finished=not self.app and self.random.random() < 0.5)

    def delete(self):
        app, self.app = self.app, None
        if app:
            self._delete(app)
        self._delete_pods()
        self._collect([app] if app else [])


class FixedId(Job):
    has_fixed_id = True


class Client(Job):
    """Client mode, with the driver outside the cluster."""

    has_driver = False

    def create(self):
        self.has_fixed_id = self.random.random() < 0.5


class ClientInPod(Client):
    """Client mode in a notebook's pod, which owns the executors and outlives them."""

    def create(self):
        super().create()
        self.owner = self.api.create(self.ns.place(build.pod(self.name, nodeName="big")))

    def delete(self):
        self._delete(self.owner)
        super().delete()
        self._collect([self.owner])


class FeatureStep(Job):
    """VolcanoFeatureStep applies its template before the driver, and again with an owner."""

    group_is_managed = False

    def _apply(self, owners):
        ask = self.acceptable[0]
        resources = {name: str(amount) for name, amount in self.size(ask).items()}
        group = build.group(self.run.native_group, owners, queue=ask.queue, minResources=resources)
        self.api.apply(self.ns.place(group), manager="fabric8")
        self.history.add(f"applied Spark's group, {'with' if owners else 'without'} an owner")

    def annotations(self):
        return {GROUP_NAME: self.run.native_group}

    def submit(self):
        self.acceptable = [self.ask]
        self._apply(None)
        super().submit()

    def submitted(self):
        self._apply([build.owner(self.owner)])


class Operated(Job):
    """A job with an application. Subclasses give `manifest` and `set_state`."""

    def create(self):
        self.app = self.api.create(self.ns.place(self.manifest()))
        self.history.add(f"created its application with {self.ask}")

    def store_ask(self):
        self.app = self.api.patch(self.app, {"spec": self.manifest()["spec"]})
        self.acceptable.append(self.ask)

    def _enter(self, state):
        self.app = self.set_state(state)
        self.history.add(f"application is {state}")

    def submitted(self):
        self._enter(self.SUBMITTED)

    def finish(self):
        super().finish()
        self._enter(self.ENDED)

    def make_way(self):
        self._enter(self.RERUNNING)
        super().make_way()


class Apache(Operated):
    SUBMITTED, ENDED, RERUNNING = "DriverRequested", "Succeeded", "ScheduledToRestart"

    def manifest(self):
        conf = {
            "spark.kubernetes.scheduler.name": "volcano",
            f"spark.kubernetes.driver.annotation.{QUEUE_NAME}": self.ask.queue,
            "spark.executor.instances": str(self.ask.executors),
            "spark.executor.cores": str(self.ask.cores),
        }
        return build.apache_application(self.name, conf)

    def set_state(self, state):
        return self.api.set_status(self.app, currentState={"currentStateSummary": state})

    def annotations(self):
        return {QUEUE_NAME: self.ask.queue}


class Kubeflow(Operated):
    """Kubeflow's operator without its batch scheduler support, so it makes no group."""

    SUBMITTED, ENDED, RERUNNING = "SUBMITTED", "COMPLETED", "PENDING_RERUN"
    follows_changes = True

    def manifest(self):
        executor = {"instances": self.ask.executors, "cores": self.ask.cores}
        return build.application(self.name, self.ask.queue, executor=executor)

    def set_state(self, state):
        status = {"applicationState": {"state": state}, "driverInfo": {}}
        status["submissionID"] = self.run.labels[build.SUBMISSION_ID]
        return self.api.set_status(self.app, **status)

    def expected_group(self):
        return f"spark-{self.name}-pg"

    def annotations(self):
        return {}

    def prepare(self):
        super().prepare()
        self.run.scheduler = "volcano"  # By the operator's webhook.


class KubeflowWithGroup(Kubeflow):
    """The operator makes a group if there is none, and otherwise resets only its minMember."""

    def prepare(self):
        super().prepare()
        group = self.api.get(GROUP, self.group_name, self.ns.name)
        if not group:
            group = self.ns.place(jobs.operator_group(self.app, queue=self.ask.queue))
            unless_overtaken(self.api.create, group)
            self.history.add("the operator created its group")
        elif group["spec"]["minMember"] != 1:
            unless_overtaken(self.api.patch, group, {"spec": {"minMember": 1}})
            self.history.add("the operator reset minMember")

    def annotations(self):
        return {GROUP_NAME: self.group_name}


class InUsersGroup:
    """The group is the user's, so it stays as they made it whatever the job asks for."""

    group_is_managed = follows_changes = False

    def create(self):
        group = build.group(f"team-{self.name}", queue=self.ask.queue, minResources={"cpu": "7"})
        self.users_group = self.api.create(self.ns.place(group))
        super().create()

    def change(self):
        self.ask = self.ask._replace(executors=self.random.randint(1, 5))
        self.store_ask()

    def size(self, _):
        return expect.reserved(self.users_group)

    def expected_group(self):
        return self.users_group["metadata"]["name"]

    def annotations(self):
        return super().annotations() | {GROUP_NAME: self.expected_group()}


class PlainInUsersGroup(InUsersGroup, Job):
    pass


class KubeflowInUsersGroup(InUsersGroup, Kubeflow):
    def manifest(self):
        role = {"annotations": {GROUP_NAME: self.expected_group()}}
        return build.merge(super().manifest(), {"spec": {"driver": role, "executor": role}})


# Those whose runs share a group come twice, since they have the most to go wrong.
LAUNCHERS = [Job, Apache, FeatureStep, PlainInUsersGroup, KubeflowInUsersGroup, Client, ClientInPod]
LAUNCHERS += [Kubeflow, KubeflowWithGroup, FixedId] * 2
