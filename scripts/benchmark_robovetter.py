"""Time the Robovetter against NASA's program: CPU seconds on one core, with reading and writing.

    python scripts/benchmark_robovetter.py NASA_BINARY INPUT [INPUT ...]

Each INPUT is an uncompressed table in NASA's layout. They are also tiled into one table of DR25's size.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from itertools import count, islice
from pathlib import Path

import numpy as np

DR25_EVENTS = 32_534
HEADER_LINES = 223

# Run as a process of its own. It prints the CPU time of the work alone, without starting Python and its imports.
OURS = """
import sys, time
from clusterrates.kepler.robovetter import read_metrics, vet, write_verdicts
from clusterrates.kepler.thresholds import DR25
start = time.process_time()
metrics = read_metrics(sys.argv[1])
write_verdicts(metrics, vet(metrics, DR25, int(sys.argv[3]), seed=1), sys.argv[2])
print(time.process_time() - start)
"""


def timed(*command: object) -> tuple[float, str]:
    """The CPU seconds and the output of a command."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, output


def tile(inputs: list[Path], path: Path) -> Path:
    """Repeat the inputs' rows under new star numbers, keeping their fixed-width columns."""
    tables = [table.read_text().splitlines() for table in inputs]
    stars: dict[tuple[int, int, str], int] = {}

    def renumbered(copy: int, table: int, row: str) -> str:
        _, event, star, _ = row.split(maxsplit=3)
        number = stars.setdefault((copy, table, star), 1_000_000 + len(stars))
        end = row.index(star, row.index(event) + len(event)) + len(star)
        return row[: end - 8].replace(event, f"{number:09}{event[9:]}") + f"{number:8}" + row[end:]

    rows = (
        renumbered(copy, table, row)
        for copy in count()
        for table, lines in enumerate(tables)
        for row in lines[HEADER_LINES:]
    )
    path.write_text("\n".join([*tables[0][:HEADER_LINES], *islice(rows, DR25_EVENTS)]) + "\n")
    return path


def verdicts(path: Path) -> list[list[str]]:
    """Each row's disposition and flags."""
    return [line.split()[2:] for line in path.read_text().splitlines()[1:]]


def compare(binary: Path, table: Path, draws: int, budget: float, folder: Path) -> str:
    ours, theirs = folder / "ours.txt", folder / "theirs.txt"
    process, printed = timed(sys.executable, "-c", OURS, table, ours, draws)
    work, events = float(printed), len(verdicts(ours))
    nasa_draws = int(np.clip(budget // events, min(10, draws), draws))
    nasa, _ = timed(binary, table, theirs, nasa_draws)
    note = ""
    if nasa_draws < draws:
        fixed, _ = timed(binary, table, theirs, 1)
        nasa = fixed + (nasa - fixed) * (draws - 1) / (nasa_draws - 1)
        note = f"  NASA's time is extrapolated from {nasa_draws} draws"
    differing = sum(mine != other for mine, other in zip(verdicts(ours), verdicts(theirs), strict=True))
    times = f"{nasa:9.1f}{work:8.2f}{nasa / work:8.0f}x{process:15.2f}{nasa / process:8.0f}x"
    return f"{table.name:22}{events:7}{times}{differing:14}{note}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="NASA's program, compiled with the DR25 thresholds")
    parser.add_argument("inputs", type=Path, nargs="+")
    parser.add_argument("--draws", type=int, default=10_000)
    parser.add_argument("--nasa-budget", type=float, default=3e7, help="most events × draws given to NASA's program")
    arguments = parser.parse_args()
    for path in (arguments.binary, *arguments.inputs):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # The first run fills fresh caches of bytecode and compiled loops, which an installed package keeps.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.update(NUMBA_CACHE_DIR=str(folder / "numba"), PYTHONPYCACHEPREFIX=str(folder / "bytecode"))
        first, _ = timed(sys.executable, "-c", OURS, arguments.inputs[0], folder / "ours.txt", arguments.draws)
        print(f"CPU seconds on one core, DR25 thresholds, {arguments.draws} draws, with reading and writing.")
        print(f"A first run on {arguments.inputs[0].name}, which starts Python and compiles, takes {first:.2f}.\n")
        print(f"{'file':22} events     NASA    ours speed-up  with start-up speed-up  flags differ")
        for table in (*arguments.inputs, tile(arguments.inputs, folder / "tiled_to_dr25_size")):
            print(
                compare(arguments.binary.resolve(), table, arguments.draws, arguments.nasa_budget, folder), flush=True
            )


if __name__ == "__main__":
    main()
