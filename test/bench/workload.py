"""Stored jobs and the reviews of their pods, all made from what real Spark built."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor

from harness import build, jobs


def _recorded(name):
    return (jobs.DATA / f"reviews/{name}.json").read_text()


class Job:
    """A copy of a recorded job under a new name. Nothing is stored until it is asked for."""

    def __init__(self, api, name, recording="operator"):
        self.api, self.name, self.recording = api, name, recording
        self.model = jobs.recorded_application(recording)
        self.run = "spark-" + uuid.uuid4().hex
        self.app = self.driver = None

    def review(self, role, number=1):
        text = _recorded(f"{self.recording}-{role}")
        run = json.loads(text)["request"]["object"]["metadata"]["labels"][build.APP_ID]
        text = text.replace(self.model["metadata"]["name"], self.name).replace(run, self.run)
        review = json.loads(text.replace("-exec-1", f"-exec-{number}"))
        for owner in review["request"]["object"]["metadata"]["ownerReferences"]:
            owner["uid"] = (self.driver if owner["kind"] == "Pod" else self.app)["uid"]
        return review

    def pod(self, role, number=1):
        """As Spark sends it."""
        pod = self.review(role, number)["request"]["object"]
        return build.merge(pod, {"metadata": {"managedFields": None}})

    def _store_pod(self, role, number=1):
        """As it is once spark-gang has admitted it."""
        changes = {"metadata": {}, "spec": {"schedulerName": "volcano"}}
        if self.recording == "yunikorn":
            changes["spec"]["schedulerName"] = "yunikorn"
        else:
            changes["metadata"]["annotations"] = {
                build.GROUP_NAME: f"spark-{self.name}-pg",
                "volcano.sh/preemptable": "false" if role == "driver" else None,
            }
        return self.api.create(build.merge(self.pod(role, number), changes))["metadata"]

    def store_application(self):
        changes = {"metadata": {"name": self.name, "uid": None, "creationTimestamp": None}}
        self.stored = self.api.create(build.merge(self.model, changes))
        self.app = self.stored["metadata"]
        return self

    def store_group(self, memory="2816Mi"):
        resources = {"cpu": "2", "memory": memory}
        group = jobs.operator_group(self.stored, queue="myqueue", minResources=resources)
        notes = {
            "spark-gang/reserved-mode": "auto",
            "spark-gang/reserved-executors": "1",
            "spark-gang/minimum": json.dumps(resources, separators=(",", ":")),
        }
        metadata = {"namespace": "default", "annotations": notes}
        self.api.create(build.merge(group, {"metadata": metadata}))
        return self

    def store_driver(self):
        self.driver = self._store_pod("driver")
        return self

    def store_status(self):
        """What the operator records of a running job."""
        driver = {"podName": self.driver["name"], "webUIServiceName": f"{self.name}-ui-svc"}
        self.api.set_status(
            self.stored,
            applicationState={"state": "RUNNING"},
            driverInfo=driver | {"webUIPort": 4040, "webUIAddress": "10.96.0.10:4040"},
            executorState={f"{self.name}-{self.run[-16:]}-exec-1": "RUNNING"},
            sparkApplicationId=self.run,
            submissionID=self.driver["labels"][build.SUBMISSION_ID],
            lastSubmissionAttemptTime=self.driver["creationTimestamp"],
            submissionAttempts=1,
            executionAttempts=1,
        )
        return self

    def store_executors(self, count):
        for number in range(1, count + 1):
            self._store_pod("executor", number)


def each(function, items):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(function, items))


def small(review):
    """A pod with next to nothing in it."""
    pod = review["request"]["object"]
    container = {key: pod["spec"]["containers"][0][key] for key in ("name", "image", "resources")}
    changes = {
        "metadata": {"managedFields": None},
        "spec": {"volumes": None, "containers": [container]},
    }
    return build.merge(review, {"request": {"object": changes}})


def large(review):
    """A pod from a platform with a service mesh, much configuration and text outside ASCII."""
    pod = review["request"]["object"]
    env = [{"name": f"SETTING_{i}", "value": f'{{"zoné": "<{i}>"}}'} for i in range(120)]
    sidecars = [build.container(f"sidecar-{i}", "100m", "64Mi", env=env[:40]) for i in range(3)]
    spark = pod["spec"]["containers"][0]
    changes = {
        "metadata": {
            "labels": {f"example.com/label-{i}": f"value-{i}" for i in range(15)},
            "annotations": {f"example.com/note-{i}": "Grüße " * 10 for i in range(15)},
        },
        "spec": {"containers": [*sidecars, spark | {"env": spark["env"] + env}]},
    }
    return build.merge(review, {"request": {"object": changes}})


def write_reviews(path, reviews):
    """One on each line, spelled as the API server spells JSON."""
    lines = [json.dumps(review, separators=(",", ":"), ensure_ascii=False) for review in reviews]
    text = "\n".join(lines).replace("<", "\\u003c").replace(">", "\\u003e")
    path.write_text(text + "\n", encoding="utf-8")
    return path
