"""One Spark job, and how it is spelt for spark-submit and for Kubeflow's operator."""

from typing import NamedTuple

from harness import build, jobs

from .driver import GPU, WORK, pod_memory
from .schedulers import VOLCANO

QUEUE = "etl"
ROLES = ("driver", "executor")


def marks(kind, values, roles=ROLES):
    """The settings that put labels or annotations, as `kind` says, on the pods of some roles."""
    return {
        f"spark.kubernetes.{role}.{kind}.{key}": value
        for role in roles
        for key, value in values.items()
    }


class Job(NamedTuple):
    """By default the driver is 1 cpu and 1408Mi, and each executor 2 cpu and 1408Mi."""

    executors: int
    cores: int = 2
    memory: str = "1024m"
    gpus: int = 0
    driver_cores: int = 1
    driver_memory: str = "1024m"
    resources: dict | None = None  # the application's batchSchedulerOptions.resources
    dynamic: bool = False  # dynamic allocation, from no executors up to `executors`
    work: float | None = None  # in executor-seconds; without it, until Simulator.finish()
    priority_class: str | None = None  # the driver's
    name: str = "job"
    queue: str = QUEUE
    scheduler: object = VOLCANO
    settings: dict | None = None  # further Spark settings
    labels: dict | None = None  # of its application, or else of its first pod

    def _further_settings(self):
        work = {WORK: str(self.work)} if self.work else {}
        return work | (self.settings or {})

    def conf(self):
        """Its Spark settings, but for the queue."""
        conf = {
            "spark.kubernetes.scheduler.name": self.scheduler.name,
            "spark.driver.cores": str(self.driver_cores),
            "spark.driver.memory": self.driver_memory,
            "spark.executor.cores": str(self.cores),
            "spark.executor.memory": self.memory,
        }
        if self.dynamic:
            conf["spark.dynamicAllocation.enabled"] = "true"
            conf["spark.dynamicAllocation.shuffleTracking.enabled"] = "true"
            conf["spark.dynamicAllocation.maxExecutors"] = str(self.executors)
        else:
            conf["spark.executor.instances"] = str(self.executors)
        if self.gpus:
            conf["spark.executor.resource.gpu.amount"] = str(self.gpus)
            conf["spark.executor.resource.gpu.vendor"] = GPU.split("/")[0]
        return conf | self._further_settings()

    def own_labels(self):
        return build.merge(self.scheduler.labels_for(self.queue), self.labels or {})

    def conf_with_queue(self, labelled="driver"):
        annotations = marks("annotation", self.scheduler.ask_for(self.queue))
        return self.conf() | annotations | marks("label", self.own_labels(), [labelled])

    def hints(self, role):
        """The settings that describe its executors to spark-gang, on the pods of a role."""
        hints = jobs.hints(self.executors, str(self.cores), pod_memory(self.conf(), "executor"))
        if self.gpus:
            hints["spark-gang/executor-resources"] = f"{GPU}={self.gpus}"
        return marks("annotation", hints, [role])

    def application(self):
        dynamic = {"enabled": True, "maxExecutors": self.executors}
        options = {"queue": self.queue, "resources": self.resources}
        app = build.application(
            self.name,
            self.queue,
            batchScheduler=self.scheduler.batch_scheduler,
            batchSchedulerOptions=options if self.scheduler.batch_scheduler else None,
            driver={
                "cores": self.driver_cores,
                "memory": self.driver_memory,
                "priorityClassName": self.priority_class,
            },
            executor={
                "cores": self.cores,
                "memory": self.memory,
                "instances": None if self.dynamic else self.executors,
                "gpu": {"name": GPU, "quantity": self.gpus} if self.gpus else None,
            },
            dynamicAllocation=dynamic if self.dynamic else None,
            sparkConf=self._further_settings() or None,
        )
        return build.merge(app, {"metadata": {"labels": self.own_labels() or None}})
