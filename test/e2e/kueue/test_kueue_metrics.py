"""Only ClusterQueues that exist have series of their own."""

from harness import build, jobs, kueue
from harness.process import eventually
from test_costly_input import label_values


def test_local_queues_make_no_series(webhook, ns):
    for name in ("first", "second"):
        spec = {"clusterQueue": f"made-up-{name}"}
        ns.create(build.resource(kueue.LOCAL_QUEUE, name, spec=spec))
        jobs.start(ns, build.Run(None, None, {"kueue.x-k8s.io/queue-name": name}))
    eventually(lambda: webhook.metric("queue_jobs_waiting") == 2)
    assert webhook.metric("queue_jobs_waiting", scheduler="Kueue", queue="(other)") == 2
    assert not any("made-up" in name for name in label_values(webhook, "queue"))
    assert ns.name in label_values(webhook, "queue")
