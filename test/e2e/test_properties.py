"""Whatever the pod and its application, a patch applies, is final, and changes only our fields."""

import collections
import json
import random

import jsonpatch
import pytest
from harness import build, jobs
from harness.build import GROUP_NAME, QUEUE_NAME, Run
from harness.offline import offline, stored
from harness.webhook import patched

JOBS = 150
POD_GROUP = "scheduling.x-k8s.io/pod-group"
GROUP_ALIAS = "scheduling.volcano.sh/group-name"
PREEMPTABLE = "volcano.sh/preemptable"
REPLACED_GROUP = "spark-gang/replaced-group"
TASK_GROUPS = "yunikorn.apache.org/task-groups"
TASK_GROUP_NAME = "yunikorn.apache.org/task-group-name"
YUNIKORN_QUEUE = "yunikorn.apache.org/queue"

# For each scheduler, the labels and the annotations that we may change.
OUR_MARKS = {
    "volcano": (
        set(),
        {GROUP_NAME, GROUP_ALIAS, PREEMPTABLE, REPLACED_GROUP}
        | {build.QUEUE_NAME, "spark-gang/template-priority-class"},
    ),
    "scheduler-plugins-scheduler": ({POD_GROUP}, {REPLACED_GROUP}),
    "yunikorn": (
        {YUNIKORN_QUEUE, "queue"},
        {YUNIKORN_QUEUE, TASK_GROUPS, TASK_GROUP_NAME}
        | {"yunikorn.apache.org/schedulingPolicyParameters", "spark-gang/reserved-executors"},
    ),
}


class Generator(random.Random):
    def some(self, choices, chance=0.25):
        """Some of the keys, each with one of its values."""
        return {key: self.choice(of) for key, of in choices.items() if self.random() < chance}

    def resources(self):
        choices = {
            "cpu": ["250m", "1", 3],
            "memory": ["64Mi", "1.5Gi", "2G"],
            "a.io/b~c": ["1", "0"],
        }
        return self.some(choices, 0.7)

    def containers(self, prefix):
        return [
            {
                "name": f"{prefix}-{n}",
                "resources": {self.choice(["requests", "limits"]): self.resources()},
            }
            for n in range(self.randrange(3))
        ]

    def placement(self):
        return self.some(
            {
                "nodeSelector": [{"pool": "a"}, {"zone": "b"}],
                "tolerations": [[{"key": "spot"}], [{"key": "gpu"}, {"key": "spot"}]],
                "affinity": [{"nodeAffinity": {}}],
            }
        )

    def task_groups(self):
        names = self.choice(
            [["spark-driver", "spark-executor"], ["Driver", "workers"], ["all"], []]
        )
        groups = [
            {"name": name, "minMember": self.randint(1, 3), "minResource": self.resources()}
            | {"theirs": [name], **self.placement()}
            for name in names
        ]
        return json.dumps(groups) if self.random() < 0.9 else "[{"

    def marks(self, group_names, chance):
        odd = {"a/b~c": ['"\\\n☃', ""], "~1": ["x"]}
        labels = {POD_GROUP: group_names, YUNIKORN_QUEUE: ["root.a"], "queue": ["root.b"]}
        annotations = {
            GROUP_NAME: group_names,
            GROUP_ALIAS: group_names,
            QUEUE_NAME: ["myqueue", "small"],
            PREEMPTABLE: ["true", ""],
            YUNIKORN_QUEUE: ["root.c"],
            TASK_GROUPS: [self.task_groups()],
            TASK_GROUP_NAME: ["spark-executor", "workers"],
        }
        return {
            "labels": self.some(labels, chance),
            "annotations": self.some(annotations | odd, chance),
        }

    def role(self):
        sizes = {"cores": [1, 4], "memory": ["512m", "4g", "4Gi"], "instances": [0, 2, 1000]}
        extras = {"sidecars": self.containers("side"), **self.placement()}
        return self.some(sizes, 0.5) | extras | self.marks(["declared"], 0.04)

    def application(self, name, scheduler):
        if self.random() < 0.2:
            return build.apache_application(name, {"spark.kubernetes.scheduler.name": scheduler})
        return build.application(
            name,
            self.choice(["myqueue", "small", "a queue", None]),
            batchScheduler=self.choice([scheduler] * 4 + [None]),
            driver=self.role(),
            executor=self.role(),
        )

    def pod_details(self, run, scheduler):
        names = ["mine", run.native_group, f"spark-{run.name}-pg", f"{run.name}-pg", ""]
        details = self.marks(names, 0.2) | self.placement()
        if run.app and "batchScheduler" not in run.app["spec"]:
            # Another scheduler's marks would then show that the operator had chosen that one.
            for field, ours in zip(("labels", "annotations"), OUR_MARKS[scheduler], strict=True):
                details[field] = {k: v for k, v in details[field].items() if k in ours}
        details["labels"] |= self.some({"spark-exec-resourceprofile-id": ["1"]}, 0.1)
        return details | {
            "sidecars": self.containers("side"),
            "initContainers": self.containers("init"),
        }

    def job(self, name, scheduler):
        """The objects that the cluster holds, and the pods to admit."""
        app = stored(self.application(name, scheduler)) if self.random() < 0.7 else None
        hints = jobs.hints(self.choice([0, 3])) if self.random() < 0.5 else None
        run = Run(app, self.choice([scheduler] * 3 + ["default-scheduler"]), None, hints)
        run.id = run.labels[build.APP_ID] = self.choice([f"spark-{name}", f"Id_{name}"])
        run.name, run.native_group = name, f"{run.id}-podgroup"
        driver = stored(run.driver(**self.pod_details(run, scheduler)))
        owner = self.choice([driver, driver, None])
        executor = stored(run.executor(owner, **self.pod_details(run, scheduler)))
        template = stored(build.group(run.native_group, queue="small", priorityClassName="high"))
        held = [obj for obj in (driver, template) if self.random() < 0.5]
        return [app, *held] if app else held, [driver, executor]


def without_our_fields(pod, scheduler):
    metadata = dict(pod["metadata"])
    for field, ours in zip(("labels", "annotations"), OUR_MARKS[scheduler], strict=True):
        metadata[field] = {k: v for k, v in metadata.get(field, {}).items() if k not in ours}
    metadata["annotations"].pop("spark-gang/review-again", None)
    return pod | {"metadata": metadata, "spec": pod["spec"] | {"schedulerName": None}}


def unknown_task_group_fields(pod):
    text = pod["metadata"].get("annotations", {}).get(TASK_GROUPS, "[]")
    groups = json.loads(text) if text != "[{" else []
    # The executors' entry goes when there are to be none.
    return [g["theirs"] for g in groups if "theirs" in g and g["name"] != "spark-executor"]


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("scheduler", OUR_MARKS)
def test_any_patch_applies_once_and_only_to_our_fields(tmp_path, scheduler, seed):
    generator = Generator(seed)
    cluster = [build.queue(name) for name in ("default", "myqueue")]
    cluster.append(build.queue("small", capability={"cpu": "4"}))
    pods = []
    for number in range(JOBS):
        held, incoming = generator.job(f"job-{number}", scheduler)
        cluster += held
        pods += incoming

    outcomes = collections.Counter()
    with offline(tmp_path, cluster, "--log-level=warn") as server:
        for pod in pods:
            response = server.review(pod)
            if not response["allowed"]:
                assert pod["metadata"]["labels"]["spark-role"] == "driver"
                assert 'queue "a queue"' in response["status"]["message"]
                continue
            result = patched(pod, response)
            outcomes["patched" if "patch" in response else "unchanged"] += 1
            assert ("patch" in response) == (result != pod)
            assert result == pod or result["spec"]["schedulerName"] == scheduler
            assert without_our_fields(result, scheduler) == without_our_fields(pod, scheduler)
            assert unknown_task_group_fields(result) == unknown_task_group_fields(pod)
            again = jsonpatch.make_patch(result, patched(result, server.review(result))).patch
            assert again == [], json.dumps(pod)
    assert outcomes["patched"] > JOBS / 2 and outcomes["unchanged"] > 0
