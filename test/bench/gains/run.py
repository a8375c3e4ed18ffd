"""Runs one backlog on the real schedulers in $PEERS, without spark-gang and in each of its modes.

docs/gains.md explains the figures.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "e2e"))
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scenarios"))

import chart
import trial
from backlog import backlog
from figures import Figures, table
from harness import network
from setups import SCHEDULERS, SETUPS
from stage import peers


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the directory for the chart and the records")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--gap", type=float, default=0.1, help="seconds between submissions")
    parser.add_argument("--nodes", type=int, default=2, help="of 16 cpu each")
    parser.add_argument("--schedulers", nargs="+", choices=SCHEDULERS, default=SCHEDULERS)
    parser.add_argument("--setups", nargs="+", choices=SETUPS, default=SETUPS)
    parser.add_argument("--reuse", action="store_true", help="skip the runs that have a record")
    arguments = parser.parse_args()
    if arguments.gap < 0:
        parser.error("--gap cannot be negative")
    if not peers.volcano_releases():
        parser.error(f"{peers.PEERS} has no volcano-VERSION directory; see docs/scenarios.md")
    return arguments


def measure(scheduler, setup, arguments):
    name = f"seed-{arguments.seed}-gap-{arguments.gap:g}-nodes-{arguments.nodes}"
    name += f"-{scheduler.lower()}-{setup}"
    record = arguments.output / f"{name}.json"
    if not (arguments.reuse and record.exists()):
        print(f"{scheduler}, {setup}", file=sys.stderr)
        with (
            tempfile.TemporaryDirectory() as directory,
            SCHEDULERS[scheduler](Path(directory), setup, arguments.nodes) as cluster,
        ):
            cluster.start()
            submissions = backlog(arguments.seed, arguments.gap)
            record.write_text(json.dumps(trial.run(cluster, submissions)))
    return Figures.of(json.loads(record.read_text()))


def main():
    arguments = parse_arguments()
    arguments.output.mkdir(parents=True, exist_ok=True)
    network.isolate()
    results = {
        scheduler: {setup: measure(scheduler, setup, arguments) for setup in arguments.setups}
        for scheduler in arguments.schedulers
    }
    print(table(results))
    path = arguments.output / "gains.svg"
    path.write_text(chart.svg(results))
    print(f"The chart is {path}", file=sys.stderr)


if __name__ == "__main__":
    main()
