"""Jobs live random lives under faults. No pod is let go uncounted, or deleted without cause.

Preemption is no cause to delete the driver of a job that has more than its minimum.

MODEL_STARTS and MODEL_SEED set the length and the seed. See the package `model.kueue`.
"""

import pytest
from model.kueue.world import KueueWorld


@pytest.mark.slow
def test_every_pod_is_counted_and_the_cluster_comes_to_rest(chart):
    with KueueWorld(chart) as world:
        world.run(20)
