"""A job that runs without spark-gang runs with it, under default settings, in its queue.

A row is a cluster, a launcher, what becomes of the job without spark-gang, and the cause that
spark-gang's Events must name if it reserves less than the job wants. A last column can name a
scheduler other than Volcano.
"""

import pytest
from stage.causes import NODES, THE_QUEUE, THE_QUOTA
from stage.clusters import (
    BRIMMING_QUOTA,
    DAEMONS,
    DEPLOYMENT,
    EMPTY,
    EXACT_QUOTA,
    GROWING,
    NO_BIG_NODE_YET,
    NO_GPU_YET,
    REQUESTS_QUOTA,
    SERVICE,
    SMALL,
    TAINTED,
    TIGHT_QUOTA,
)
from stage.comparison import ESCAPES, RUNS, STRAYS, STUCK, Case, compare
from stage.kueue import KUEUE
from stage.launchers import (
    apache,
    client,
    hinted_submit,
    kubeflow,
    kubeflow_dynamic,
    kubeflow_off,
    notebook,
    real_operator,
    real_operator_off,
    real_submit,
    spark_connect,
    spark_submit,
)
from stage.schedulers import VOLCANO
from stage.yunikorn import YUNIKORN

CASES = [
    # The job fits.
    Case(EMPTY, kubeflow, RUNS, None),
    Case(EMPTY, kubeflow_off, STRAYS, None),
    Case(EMPTY, kubeflow_dynamic, RUNS, None),
    Case(EMPTY, apache, RUNS, None),
    Case(EMPTY, spark_submit, RUNS, None),
    Case(EMPTY, hinted_submit, RUNS, None),
    Case(EMPTY, client, RUNS, None),
    Case(EMPTY, notebook, RUNS, None),
    Case(EMPTY, spark_connect, RUNS, None),
    # The job is larger than the nodes.
    Case(SMALL, kubeflow, STUCK, NODES),
    Case(SMALL, kubeflow_off, STRAYS, NODES),
    Case(SMALL, kubeflow_dynamic, RUNS, None),
    Case(SMALL, apache, RUNS, NODES),
    Case(SMALL, spark_submit, RUNS, NODES),
    Case(SMALL, hinted_submit, RUNS, NODES),
    Case(SMALL, client, RUNS, NODES),
    Case(SMALL, notebook, RUNS, NODES),
    Case(SMALL, spark_connect, RUNS, NODES),
    # Most nodes have a taint that the job does not tolerate.
    Case(TAINTED, kubeflow, RUNS, None),
    Case(TAINTED, kubeflow_off, STRAYS, None),
    Case(TAINTED, kubeflow_dynamic, RUNS, None),
    Case(TAINTED, apache, RUNS, None),
    Case(TAINTED, spark_submit, RUNS, None),
    Case(TAINTED, hinted_submit, RUNS, None),
    Case(TAINTED, client, RUNS, None),
    Case(TAINTED, notebook, RUNS, None),
    Case(TAINTED, spark_connect, RUNS, None),
    # Pods with no group use half of each node's cpu.
    Case(DAEMONS, kubeflow, STUCK, NODES),
    Case(DAEMONS, kubeflow_off, STRAYS, NODES),
    Case(DAEMONS, kubeflow_dynamic, RUNS, None),
    Case(DAEMONS, apache, RUNS, NODES),
    Case(DAEMONS, spark_submit, RUNS, NODES),
    Case(DAEMONS, hinted_submit, RUNS, NODES),
    Case(DAEMONS, client, RUNS, NODES),
    Case(DAEMONS, notebook, RUNS, NODES),
    Case(DAEMONS, spark_connect, RUNS, NODES),
    Case(DAEMONS, real_submit, RUNS, NODES),
    # A Deployment on the batch scheduler uses half of each node's memory.
    Case(DEPLOYMENT, kubeflow, RUNS, NODES),
    Case(DEPLOYMENT, kubeflow_off, STRAYS, NODES),
    Case(DEPLOYMENT, kubeflow_dynamic, RUNS, None),
    Case(DEPLOYMENT, apache, RUNS, NODES),
    Case(DEPLOYMENT, spark_submit, RUNS, NODES),
    Case(DEPLOYMENT, hinted_submit, RUNS, NODES),
    Case(DEPLOYMENT, client, RUNS, NODES),
    Case(DEPLOYMENT, notebook, RUNS, NODES),
    Case(DEPLOYMENT, spark_connect, RUNS, NODES),
    Case(DEPLOYMENT, real_operator, RUNS, NODES),
    # A service that never ends uses part of the job's queue.
    Case(SERVICE, kubeflow, STUCK, THE_QUEUE),
    Case(SERVICE, kubeflow_off, STRAYS, THE_QUEUE),
    Case(SERVICE, kubeflow_dynamic, RUNS, None),
    Case(SERVICE, apache, RUNS, THE_QUEUE),
    Case(SERVICE, spark_submit, RUNS, THE_QUEUE),
    Case(SERVICE, hinted_submit, RUNS, THE_QUEUE),
    Case(SERVICE, client, RUNS, THE_QUEUE),
    Case(SERVICE, notebook, RUNS, THE_QUEUE),
    Case(SERVICE, spark_connect, RUNS, THE_QUEUE),
    # The job fits its ResourceQuota, with one cpu to spare or none.
    Case(TIGHT_QUOTA, kubeflow, RUNS, None),
    Case(TIGHT_QUOTA, kubeflow_off, STRAYS, THE_QUOTA),
    Case(TIGHT_QUOTA, kubeflow_dynamic, RUNS, None),
    Case(TIGHT_QUOTA, apache, RUNS, THE_QUOTA),
    Case(TIGHT_QUOTA, spark_submit, RUNS, THE_QUOTA),
    Case(TIGHT_QUOTA, hinted_submit, RUNS, THE_QUOTA),
    Case(TIGHT_QUOTA, client, RUNS, THE_QUOTA, may_fit=True),
    Case(TIGHT_QUOTA, notebook, RUNS, THE_QUOTA, may_fit=True),
    Case(TIGHT_QUOTA, spark_connect, RUNS, THE_QUOTA),
    Case(EXACT_QUOTA, kubeflow, RUNS, None),
    Case(EXACT_QUOTA, spark_submit, RUNS, THE_QUOTA),
    Case(EXACT_QUOTA, hinted_submit, RUNS, THE_QUOTA),
    Case(REQUESTS_QUOTA, kubeflow, RUNS, None),
    Case(REQUESTS_QUOTA, hinted_submit, RUNS, None),
    # One small node, and more on demand.
    Case(GROWING, kubeflow, STUCK, NODES),
    Case(GROWING, kubeflow_off, STRAYS, NODES),
    Case(GROWING, kubeflow_dynamic, RUNS, None),
    Case(GROWING, apache, RUNS, NODES),
    Case(GROWING, spark_submit, RUNS, NODES),
    Case(GROWING, hinted_submit, RUNS, NODES),
    Case(GROWING, client, RUNS, NODES),
    Case(GROWING, notebook, RUNS, NODES),
    Case(GROWING, spark_connect, RUNS, NODES),
    Case(GROWING, real_operator_off, STRAYS, NODES),
    # The executors need a kind of node of which there is none yet.
    Case(NO_GPU_YET, kubeflow, RUNS, NODES),
    Case(NO_GPU_YET, kubeflow_off, STRAYS, NODES),
    Case(NO_GPU_YET, kubeflow_dynamic, RUNS, NODES),
    Case(NO_GPU_YET, apache, RUNS, NODES),
    Case(NO_GPU_YET, spark_submit, RUNS, NODES),
    Case(NO_GPU_YET, hinted_submit, RUNS, NODES),
    Case(NO_GPU_YET, client, RUNS, NODES),
    Case(NO_GPU_YET, notebook, RUNS, NODES),
    Case(NO_GPU_YET, spark_connect, RUNS, NODES),
    Case(NO_BIG_NODE_YET, kubeflow, RUNS, NODES),
    Case(NO_BIG_NODE_YET, kubeflow_off, STRAYS, NODES),
    Case(NO_BIG_NODE_YET, kubeflow_dynamic, RUNS, NODES),
    Case(NO_BIG_NODE_YET, apache, RUNS, NODES),
    Case(NO_BIG_NODE_YET, spark_submit, RUNS, NODES),
    Case(NO_BIG_NODE_YET, hinted_submit, RUNS, NODES),
    Case(NO_BIG_NODE_YET, client, RUNS, NODES),
    Case(NO_BIG_NODE_YET, notebook, RUNS, NODES),
    Case(NO_BIG_NODE_YET, spark_connect, RUNS, NODES),
    # On YuniKorn. Where the operator's own gang can never be complete, the job waits for YuniKorn's
    # 15 minutes with or without spark-gang, so those cases have no row.
    Case(EMPTY, kubeflow, RUNS, None, YUNIKORN),
    Case(EMPTY, kubeflow_off, STRAYS, None, YUNIKORN),
    Case(EMPTY, kubeflow_dynamic, RUNS, None, YUNIKORN),
    Case(EMPTY, apache, RUNS, None, YUNIKORN),
    Case(EMPTY, spark_submit, RUNS, None, YUNIKORN),
    Case(EMPTY, hinted_submit, RUNS, None, YUNIKORN),
    Case(EMPTY, client, RUNS, None, YUNIKORN),
    Case(EMPTY, notebook, RUNS, None, YUNIKORN),
    Case(SMALL, kubeflow, STUCK, NODES, YUNIKORN),
    Case(SMALL, kubeflow_off, STRAYS, NODES, YUNIKORN),
    Case(SMALL, hinted_submit, RUNS, NODES, YUNIKORN),
    Case(SMALL, client, RUNS, NODES, YUNIKORN),
    Case(TAINTED, kubeflow_off, STRAYS, None, YUNIKORN),
    Case(TAINTED, kubeflow_dynamic, RUNS, None, YUNIKORN),
    Case(TAINTED, client, RUNS, None, YUNIKORN),
    Case(DAEMONS, hinted_submit, RUNS, None, YUNIKORN),
    Case(DAEMONS, notebook, RUNS, None, YUNIKORN),
    Case(DEPLOYMENT, kubeflow_off, STRAYS, None, YUNIKORN),
    Case(SERVICE, hinted_submit, RUNS, None, YUNIKORN),
    Case(TIGHT_QUOTA, kubeflow, RUNS, None, YUNIKORN),
    Case(TIGHT_QUOTA, kubeflow_off, STRAYS, None, YUNIKORN),
    Case(TIGHT_QUOTA, kubeflow_dynamic, RUNS, None, YUNIKORN),
    Case(TIGHT_QUOTA, client, RUNS, None, YUNIKORN),
    Case(EXACT_QUOTA, kubeflow_dynamic, RUNS, None, YUNIKORN),
    Case(EXACT_QUOTA, hinted_submit, RUNS, None, YUNIKORN),
    Case(EXACT_QUOTA, client, RUNS, None, YUNIKORN),
    Case(BRIMMING_QUOTA, hinted_submit, RUNS, None, YUNIKORN),
    Case(GROWING, kubeflow, RUNS, NODES, YUNIKORN),
    Case(GROWING, kubeflow_off, STRAYS, NODES, YUNIKORN),
    Case(GROWING, hinted_submit, RUNS, NODES, YUNIKORN),
    Case(GROWING, client, RUNS, NODES, YUNIKORN),
    Case(NO_GPU_YET, kubeflow, RUNS, NODES, YUNIKORN),
    Case(NO_GPU_YET, hinted_submit, RUNS, NODES, YUNIKORN),
    Case(NO_GPU_YET, client, RUNS, NODES, YUNIKORN),
    Case(NO_BIG_NODE_YET, kubeflow, RUNS, NODES, YUNIKORN),
    Case(NO_BIG_NODE_YET, kubeflow_dynamic, RUNS, NODES, YUNIKORN),
    Case(NO_BIG_NODE_YET, hinted_submit, RUNS, NODES, YUNIKORN),
    # On Kueue. By itself it counts no executor that lacks its label, so those are in no queue.
    Case(EMPTY, kubeflow, STRAYS, None, KUEUE),
    Case(EMPTY, kubeflow_dynamic, STRAYS, None, KUEUE),
    Case(EMPTY, apache, ESCAPES, None, KUEUE),
    Case(EMPTY, spark_submit, ESCAPES, None, KUEUE),
    Case(EMPTY, client, RUNS, None, KUEUE),
    Case(EMPTY, spark_connect, ESCAPES, None, KUEUE),
    Case(SMALL, spark_submit, ESCAPES, None, KUEUE),
    Case(TAINTED, kubeflow, STRAYS, None, KUEUE),
    Case(EXACT_QUOTA, spark_submit, ESCAPES, None, KUEUE),
    Case(GROWING, client, RUNS, None, KUEUE),
    Case(NO_GPU_YET, spark_submit, ESCAPES, None, KUEUE),
]


def cases_on(scheduler):
    return [case for case in CASES if case.scheduler is scheduler]


@pytest.mark.parametrize("case", cases_on(VOLCANO), ids=str)
def test_on_volcano(release, case):
    compare(release, case)


@pytest.mark.parametrize("case", cases_on(YUNIKORN), ids=str)
def test_on_yunikorn(no_volcano, case):
    compare(no_volcano, case)


@pytest.mark.parametrize("case", cases_on(KUEUE), ids=str)
def test_on_kueue(with_kueue, case):
    compare(with_kueue, case)
