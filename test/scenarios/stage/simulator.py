"""Plays the kubelet, and runs a simulated Driver in each driver pod that it starts.

One thread follows the pods of a namespace through a watch, so the history that tests assert on
misses no state, however brief.
"""

import queue
import threading
import time
from typing import NamedTuple

from harness import build
from harness.api import CONFIG_MAP, POD, ApiError, path_of

from .driver import Driver
from .timeline import watch

PLACEHOLDER = "internal.yunikorn.apache.org/placeholder"
# How long Spark waits before it replaces an executor that was refused.
RETRY_SECONDS = 1


class Pods(NamedTuple):
    """A job's pods, leaving out those that have ended or are terminating."""

    drivers: int = 0
    executors: int = 0
    pending: int = 0


class Eviction(NamedTuple):
    job: str
    role: str
    pods_left: int


def label(pod, name):
    return pod["metadata"].get("labels", {}).get(name)


def role(pod):
    """YuniKorn's placeholders can carry copies of Spark's labels. A server counts as a driver."""
    if PLACEHOLDER in pod["metadata"].get("annotations", {}):
        return "placeholder"
    named = label(pod, "spark-role")
    return "driver" if named == "connect-server" else named


def job_of(pod):
    return label(pod, "spark-app-name")


def live(pod):
    ended = pod["status"]["phase"] in ("Succeeded", "Failed")
    return not ended and "deletionTimestamp" not in pod["metadata"]


def bound(pod):
    return "nodeName" in pod["spec"]


def evicted(pod):
    """Volcano marks a pod like this, and then deletes it."""
    marked = any(c.get("reason") == "Evict" for c in pod["status"].get("conditions", []))
    return marked and "deletionTimestamp" in pod["metadata"]


class Simulator:
    """Runs until stop(). Jobs are known by their spark-app-name label."""

    def __init__(self, ns):
        self.ns, self.api = ns, ns.api
        self.pulling_images = False  # while true, bound pods do not start
        self.without_image = set()  # the jobs whose bound pods never start
        self.lingering = set()  # the jobs whose drivers' sidecars run on once Spark has exited
        self.start_seconds = 0  # from a driver's binding until it runs
        self.termination_seconds = 0.5  # how long a deleted pod takes to go
        self.evictions = []
        self.history = {}  # UID: the last state of every pod there has been
        self.most_executors = {}  # job: the most that were ever bound at once
        self.most_drivers = 0
        self.finished = []  # the jobs that did all their work, in order
        self.on_driver_phase = {}  # job: what to call with each new phase of its driver pod
        self.on_eviction = []  # what to call with each Eviction, before any later change is seen
        self.on_tick = []  # what else to call at each turn of the simulator's thread
        self._pods, self._drivers, self._doomed = {}, {}, {}
        self._starts_at, self._started = {}, set()
        self._events, self._lock = queue.SimpleQueue(), threading.RLock()
        self._stopping, self._error = False, None
        self._thread = threading.Thread(target=self._run)
        threading.Thread(target=self._watch, daemon=True).start()
        self._thread.start()

    def stop(self):
        self._stopping = True
        self._thread.join()
        self.check()

    def check(self):
        if self._error:
            raise RuntimeError("the simulator failed") from self._error

    def pods(self, job):
        self.check()
        with self._lock:
            pods = [pod for pod in self._pods.values() if job_of(pod) == job and live(pod)]
        placed = [role(pod) for pod in pods if bound(pod)]
        return Pods(placed.count("driver"), placed.count("executor"), len(pods) - len(placed))

    def seen(self, wanted_role):
        with self._lock:
            return [pod for pod in self.history.values() if role(pod) == wanted_role]

    def history_of(self, job):
        """Every driver and executor that the job has had, in that order."""
        return [pod for pod in self.seen("driver") + self.seen("executor") if job_of(pod) == job]

    def lost(self, job):
        """How many of its drivers and executors were bound, and have since ended or been deleted."""
        roles = [role(pod) for pod in self.history_of(job) if bound(pod) and not live(pod)]
        return Pods(roles.count("driver"), roles.count("executor"))

    def finish(self, job):
        """Ends a running job successfully."""
        with self._lock:
            self._driver_of(job).work_left = 0

    def restart_executors(self, job, count):
        """Has a running job give up its executors, and keep this many from now on."""
        with self._lock:
            driver = self._driver_of(job)
            driver.instances = count
            self._delete_executors(driver)

    def scale(self, job, count):
        """Has a running job keep this many executors. It gives up its oldest ones first."""
        with self._lock:
            driver = self._driver_of(job)
            driver.instances = count
            kept = [uid for uid in self._pods if uid in driver.executors]
            for uid in kept[: max(len(kept) - count, 0)]:
                self.terminate(self._pods[uid])

    def terminate(self, pod):
        """Deletes a pod as Spark or a user would, so that it takes a moment to go."""
        self.api.request("DELETE", path_of(pod))

    def add_executor(self, job, profile, **conf):
        """One of another resource profile, which the driver neither replaces nor counts."""
        with self._lock:
            return self.ns.create(self._driver_of(job).next_executor(profile, conf))

    def _driver_of(self, job):
        (driver,) = (each for each in self._drivers.values() if each.job == job)
        return driver

    def run_client(self, conf, pod=None):
        """Starts a driver in client mode: in a running pod, or else outside the cluster."""
        with self._lock:
            key = pod["metadata"]["uid"] if pod else conf["spark.app.id"]
            self._drivers[key] = Driver(conf, pod)

    def _watch(self):
        try:
            for event in watch(self.ns, POD):
                if self._stopping:
                    return
                self._events.put(event)
        except Exception as error:
            self._error = error

    def _run(self):
        last = time.monotonic()
        try:
            while not self._stopping:
                time.sleep(0.05)
                with self._lock:
                    while not self._events.empty():
                        self._observe(self._events.get())
                    now = time.monotonic()
                    self._act(now, now - last)
                    last = now
        except Exception as error:
            self._error = error

    def _observe(self, event):
        pod = event["object"]
        uid, job = pod["metadata"]["uid"], job_of(pod)
        before = self.history.get(uid)
        self.history[uid] = self._pods[uid] = pod
        if event["type"] == "DELETED":
            del self._pods[uid]
        if event["type"] == "DELETED" or not live(pod):
            self._lose(uid)
        now = self.pods(job)
        if evicted(pod) and not evicted(before):
            self.evictions.append(Eviction(job, role(pod), now.drivers + now.executors))
            for call in self.on_eviction:
                call(self.evictions[-1])
        self.most_executors[job] = max(self.most_executors.get(job, 0), now.executors)
        drivers = sum(role(p) == "driver" and live(p) and bound(p) for p in self._pods.values())
        self.most_drivers = max(self.most_drivers, drivers)

    def _lose(self, uid):
        for driver in self._drivers.values():
            driver.executors.discard(uid)
        if driver := self._drivers.pop(uid, None):
            self._delete_executors(driver)

    def _act(self, now, elapsed):
        # Before any more start, or those would be credited with time in which they did not run.
        for driver in self._drivers.values():
            driver.work_left -= elapsed * len(driver.executors & self._started)
        for uid, pod in self._pods.items():
            if "deletionTimestamp" in pod["metadata"]:
                if self._doomed.setdefault(uid, now + self.termination_seconds) < now:
                    self._doomed[uid] = float("inf")
                    unless_gone(self.api.delete, pod)
            elif live(pod) and bound(pod) and uid not in self._started and not self.pulling_images:
                self._start(uid, pod, now)
        for uid, driver in list(self._drivers.items()):
            self._drive(uid, driver, now)
        for call in self.on_tick:
            call()

    def _start(self, uid, pod, now):
        if job_of(pod) in self.without_image:
            if "containerStatuses" not in pod["status"]:
                self._set_status(pod, "Pending", {"waiting": {"reason": "ImagePullBackOff"}})
            return
        if role(pod) == "driver":
            if now < self._starts_at.setdefault(uid, now + self.start_seconds):
                return
            # spark-submit creates the ConfigMaps after the pod, which cannot start without them.
            sources = [v["configMap"] for v in pod["spec"].get("volumes", []) if "configMap" in v]
            mounted = [self.ns.get(CONFIG_MAP, source["name"]) for source in sources]
            if not all(mounted):
                return
            files = {key: text for each in mounted for key, text in each["data"].items()}
            self._drivers[uid] = Driver.started_in(pod, files)
        self._started.add(uid)
        self._set_phase(pod, "Running", {"running": {}})

    def _drive(self, uid, driver, now):
        if driver.work_left <= 0:
            self._lose(uid)
            exited = {"terminated": {"exitCode": 0}}
            if driver.job in self.lingering:
                self._set_status(driver.pod, "Running", exited, sidecars={"running": {}})
            elif driver.in_cluster_mode:
                self._set_phase(driver.pod, "Succeeded", exited)
            self.finished.append(driver.job)
            return
        running = len(driver.executors & self._started)
        wanted = min(driver.instances, running + driver.max_pending)
        while len(driver.executors) < wanted and now >= driver.retry_at:
            try:
                driver.executors.add(self.ns.create(driver.next_executor())["metadata"]["uid"])
            except ApiError as error:
                if not ("quota" in error.message or "maximum" in error.message):
                    raise
                driver.retry_at = now + RETRY_SECONDS

    def _delete_executors(self, driver):
        selector = f"spark-role=executor,{build.APP_ID}={driver.app_id}"
        self.api.request("DELETE", POD.path(self.ns.name), labelSelector=selector)

    def _set_status(self, pod, phase, state, sidecars=None):
        is_ready = "running" in state
        containers = [
            {"name": each["name"], "image": each["image"], "ready": is_ready}
            | {"state": state if each["name"].startswith("spark-") else sidecars or state}
            for each in pod["spec"]["containers"]
        ]
        conditions = [{"type": "Ready", "status": str(is_ready)}]
        status = {"phase": phase, "containerStatuses": containers, "conditions": conditions}
        unless_gone(self._merge_status, pod, status=status)

    def _merge_status(self, pod, status):
        """A strategic merge keeps the conditions that the scheduler has set."""
        kind = "application/strategic-merge-patch+json"
        self.api.request("PATCH", f"{path_of(pod)}/status", {"status": status}, kind)

    def _set_phase(self, pod, phase, state):
        self._set_status(pod, phase, state)
        if role(pod) == "driver" and (call := self.on_driver_phase.get(job_of(pod))):
            call(phase)


def unless_gone(call, pod, **arguments):
    try:
        call(pod, **arguments)
    except ApiError as error:
        if error.code != 404:
            raise
