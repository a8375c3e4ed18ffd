"""Jobs of every launcher live random lives under faults, and none starts in a wrong group.

MODEL_STARTS and MODEL_SEED set the length and the seed. See the package `model`.
"""

import os

import pytest
from model.world import World

STARTS = int(os.environ.get("MODEL_STARTS") or 100)
SEED = os.environ.get("MODEL_SEED") or "1"
STARTS_PER_ROUND = 500


@pytest.mark.slow
def test_every_start_is_right_and_the_cluster_comes_to_rest(chart):
    with World(chart, SEED) as world:
        world.start()
        while (left := STARTS - world.counts["starts"]) > 0:
            world.run_round(min(left, STARTS_PER_ROUND))
            print(world.summary(), flush=True)
    if world.wrong:
        headlines = [report.partition("\n")[0] for report in world.wrong]
        pytest.fail("\n".join([world.summary(), *headlines]), pytrace=False)
