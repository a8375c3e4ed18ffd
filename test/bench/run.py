"""Measures spark-gang against its own floor and, given $OPERATOR, spark-operator's webhook.

Everything runs on loopback against a real API server. docs/performance.md explains the figures.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import servers
from commands import explain
from crowd import crowd, settings
from drivers import drivers
from executors import executors
from gated import gated, gated_size
from harness import build, network
from harness.chart import Chart
from harness.control_plane import ControlPlane
from harness.namespace import create_queue
from life import life
from size import size, tenfold
from soak import soak

USUAL = (executors, drivers, life, settings, gated, explain, size)
PARTS = {part.__name__: part for part in (*USUAL, crowd, gated_size, soak, tenfold)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; default: the first seven")
    names = parser.parse_args().parts or list(PARTS)[: len(USUAL)]
    if unknown := set(names) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    if servers.OPERATOR:
        network.isolate()
    for name in names:
        print(f"\n## {name}", flush=True)
        with tempfile.TemporaryDirectory() as directory, ControlPlane(directory) as cluster:
            cluster.api.create(build.node("big", cpu="1000000", memory="4000Ti"))
            for queue in ("default", "myqueue"):
                create_queue(cluster.api, queue)
            PARTS[name](cluster, Chart(cluster))


if __name__ == "__main__":
    main()
