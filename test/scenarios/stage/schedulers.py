"""All that the launchers, the clusters and the comparison know about a scheduler.

Another scheduler is another class with these members.
"""

from harness import build, jobs
from harness.api import EVENT, GROUP

from .site import until


class Volcano:
    name = batch_scheduler = "volcano"
    default_queue = "default"

    def start(self, site, quotas=False):
        """With its stock configuration. `quotas` adds what makes it heed ResourceQuotas."""
        configuration = site.volcano.stock_configuration()
        if quotas:
            configuration["tiers"][1]["plugins"].append({"name": "resourcequota"})
        site.start_volcano(configuration)

    def start_spark_gang(self, site):
        return site.start_spark_gang()

    def create_queue(self, site, name, limits=None):
        site.queue(name, capability=limits)

    def ask_for(self, queue):
        """The annotations with which a pod asks for a queue."""
        return {build.QUEUE_NAME: queue}

    def labels_for(self, queue):
        """The labels with which a job does."""
        return {}

    def queue_of(self, site, pod):
        group = site.ns.get(GROUP, pod["metadata"]["annotations"][build.GROUP_NAME])
        return group["spec"]["queue"]

    def prepare_as_operator(self, site, app, job):
        """Does what Kubeflow's operator does before spark-submit, with batch scheduling on.

        Returns the annotations that it gives to the pods of each role.
        """
        executors = app["spec"]["executor"].get("instances", 0)
        # It counts no GPUs, and reads Spark's 1024m of memory as about one byte.
        reserved = {"cpu": str(job.driver_cores + executors * job.cores), "memory": "2048m"}
        reserved = job.resources or reserved
        group = site.ns.create(jobs.operator_group(app, queue=job.queue, minResources=reserved))
        # spark-submit takes seconds to start, so Volcano sees the group before there is a driver.
        until(lambda: self._has_judged(site, group))
        member = {build.GROUP_NAME: group["metadata"]["name"]}
        return {"driver": member, "executor": member}

    @staticmethod
    def _has_judged(site, group):
        """When Volcano refuses a group that has no pods, only an Event shows it."""
        about = f"involvedObject.uid={group['metadata']['uid']}"
        enqueued = site.api.reread(group)["status"]["phase"] != "Pending"
        return enqueued or site.api.list(EVENT, site.ns.name, fieldSelector=about)


VOLCANO = Volcano()
