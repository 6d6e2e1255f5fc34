"""Wall time, CPU time and the largest process's memory for each command, from start to exit.

python scripts/benchmark_commands.py --data ../shared/kepler
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
HEADER = "| Command | Wall (s) | CPU (s) | Largest process (MB) |\n|---|---|---|---|"


def measure(label: str, *arguments: object, succeeds: bool = True, **environment: str) -> float:
    """Print the command's row, and return its CPU seconds."""
    command = [sys.executable, "-m", "clusterrates", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | environment)
        # The usage of a child includes that of the workers which it waited for.
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if (status == 0) != succeeds:
            log.seek(0)
            sys.exit(f"{label}: {log.read()[-2000:]}")
    cpu = usage.ru_utime + usage.ru_stime
    print(f"| {label} | {wall:.2f} | {cpu:.1f} | {usage.ru_maxrss / 1024:.0f} |", flush=True)
    return cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that published_fits.toml reads")
    parser.add_argument("--keep", type=Path, help="an empty folder in which to keep the results")
    options = parser.parse_args()
    print(HEADER)
    with tempfile.TemporaryDirectory() as scratch:
        out = options.keep or Path(scratch)
        (wrong := Path(scratch, "wrong.toml")).write_text("scor_cuts = [0]")
        measure("`--help`", "--help")
        measure("A config error", "run", wrong, "--out", out / "none", succeeds=False)
        kepler = "run", ROOT / "tests/kepler/published_fits.toml", "--data", options.data, "--out", out / "kepler"
        # An empty cache makes this the first run after installing.
        measure("`published_fits.toml`, compiling as it goes", *kepler, NUMBA_CACHE_DIR=f"{scratch}/numba")
        measure("The same again, with nothing to do", *kepler)
        measure("`status`", "status", out / "kepler")
        measure("`report`", "report", out / "kepler")
        measure("`refit.toml`", "run", ROOT / "tests/kepler/refit.toml", "--data", options.data, "--out", out / "refit")
        measure("The built-in simulated run", "run", "--out", out / "simulated")


if __name__ == "__main__":
    main()
