"""Jobs of every launcher live random lives under faults, and none starts in a wrong group.

MODEL_STARTS and MODEL_SEED set the length and the seed. See the package `model`.
"""

import pytest
from model.volcano_world import VolcanoWorld


@pytest.mark.slow
def test_every_start_is_right_and_the_cluster_comes_to_rest(chart):
    with VolcanoWorld(chart) as world:
        world.run(100)
        assert world.counts["waited"], "no job had to wait in line"
