"""A stand-in for YuniKorn's admission controller, which gives every pod YuniKorn's name."""

from . import build
from .later_webhook import later_webhook


def claims_pods(ns):
    return ns.create(build.pod("probe"), dryRun="All")["spec"]["schedulerName"] == "yunikorn"


def admission_controller(ns, scheduler="yunikorn"):
    """With another scheduler it stands in for Kubeflow's webhook, which also comes after us."""
    return later_webhook(ns, lambda pod: build.merge(pod, {"spec": {"schedulerName": scheduler}}))
