"""The command line. Each command imports what it needs when it runs, so that help and errors come at once."""

import logging
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from clusterrates.errors import ClusterratesError, InputError
from clusterrates.workflow.interrupts import Stopped

_CONFIG_HELP = "a TOML file, or a built-in config: simulated, bryson2020, kepler-dr25, eta-earth"
# Each but the first is a file in configs/starters.
_STARTERS = ("grid", "mean-grid", "star-grids", "injections", "mission", "k2", "joint", "kepler")
_STATUS_AFTER_CTRL_C = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Carry out a command, by default the process's own. The exit status is 2 for bad input, and 1 for other errors."""
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, TextIOWrapper):
        # A batch job's locale may not hold the letters of a title or a name.
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments is None:
        # The process is ours, and Dask's threads may still log a line or two after their cluster is closed.
        logging.disable(logging.INFO)
    try:
        options.command(options)
    except (ClusterratesError, OSError) as error:
        print(f"clusterrates: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except (KeyboardInterrupt, Stopped) as stop:
        print("clusterrates: interrupted. The same command continues from here.", file=sys.stderr)
        return stop.status if isinstance(stop, Stopped) else _STATUS_AFTER_CTRL_C
    return 0


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="clusterrates", description="Exoplanet occurrence rates corrected for completeness and reliability."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(function: Callable[[Namespace], None]) -> ArgumentParser:
        added = commands.add_parser(function.__name__.strip("_"), help=function.__doc__, description=function.__doc__)
        added.set_defaults(command=function)
        return added

    run = command(_run)
    _add_analysis_options(run)
    _add_data_option(run)
    run.add_argument("--dry-run", action="store_true", help="print the job script and what would be computed")

    calibrate = command(_calibrate)
    _add_analysis_options(calibrate)
    calibrate.add_argument("--surveys", type=_at_least(2), default=400, metavar="N", help="seeds 1 to N (default: 400)")
    calibrate.add_argument(
        "--pool", type=_at_least(1), metavar="N", help="vetting fits to share (default: each survey has its own)"
    )
    calibrate.add_argument("--score-cuts", type=float, nargs="+", default=[0.0], metavar="CUT", help="(default: 0)")
    calibrate.add_argument("--corrected-only", action="store_true", help="skip the fits without reliability correction")
    calibrate.add_argument("--abc", action="store_true", help="fit by ABC as well")

    vet = command(_vet)
    vet.add_argument("input", type=Path, metavar="INPUT", help="a table of Robovetter metrics")
    vet.add_argument(
        "--thresholds",
        default="dr25",
        metavar="NAME|FILE",
        help="dr25 (the default), high_reliability, high_completeness, fpwg or a TOML file",
    )
    vet.add_argument("--draws", type=_at_least(1), default=10_000, metavar="N", help="for scores (default: 10000)")
    vet.add_argument("--seed", type=_at_least(0), default=1, metavar="N", help="for scores (default: 1)")
    vet.add_argument("--out", required=True, type=Path, metavar="FILE", help="written in NASA's layout")

    fetch = command(_fetch)
    fetch.add_argument("config", metavar="CONFIG", help=_CONFIG_HELP)
    _add_data_option(fetch)

    report = command(_report)
    report.add_argument("out", type=Path, metavar="DIR", help="a run's output folder")
    _add_worker_options(report)

    export = command(_export)
    export.add_argument("results", type=Path, metavar="DIR", help="a run's output folder")
    export.add_argument("--format", required=True, metavar="exosims|sag13", help="the layout of the grid")
    export.add_argument("--out", required=True, type=Path, metavar="FILE", help="the CSV file to write")
    for option in ("catalog", "model"):
        export.add_argument(f"--{option}", metavar="NAME", help="(default: the config's first)")
    export.add_argument("--score-cut", type=float, metavar="CUT", help="(default: the config's first)")
    export.add_argument("--sample", metavar="NAME", help="a subsample (default: all stars)")
    export.add_argument(
        "--limits", nargs=3, action="append", default=[], metavar=("AXIS", "LOW", "HIGH"), help="in place of the fit's"
    )

    command(_status).add_argument("out", type=Path, metavar="DIR", help="a run's output folder")
    init = command(_init)
    init.add_argument("file", nargs="?", type=Path, default=Path("clusterrates.toml"), metavar="FILE")
    init.add_argument("--kind", choices=_STARTERS, default="grid", help="what you have to start from (default: grid)")
    return parser


def _add_analysis_options(parser: ArgumentParser) -> None:
    parser.add_argument("config", nargs="?", metavar="CONFIG", help=f"{_CONFIG_HELP} (default: simulated)")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the folder for the results")
    parser.add_argument("--replace", action="store_true", help="replace the results of another analysis in that folder")
    parser.add_argument(
        "--cluster",
        default="local",
        metavar="local|PROFILE|ADDRESS",
        help="this machine (the default), a SLURM profile (TOML file, slurm, allocation) or a running scheduler",
    )
    parser.add_argument("--seed", type=_at_least(0), metavar="N", help="replaces the config's seed")
    _add_worker_options(parser)


def _add_worker_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--workers", type=_at_least(1), metavar="N", help="worker processes (default: one a core, or the profile's)"
    )
    parser.add_argument("--quiet", action="store_true", help="print only errors")


def _add_data_option(parser: ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, default=Path(), metavar="DIR", help="what the config's paths start from")


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise ArgumentTypeError(f"expected a whole number of at least {least}, got {text!r}")
        return int(text)

    return whole_number


def _analysis_arguments(options: Namespace, *others: str) -> dict[str, Any]:
    """The arguments that analyses share, and these others. The config and cluster are checked before slow imports."""
    from clusterrates.config.files import load_config
    from clusterrates.workflow.profile import read_cluster

    load_config(options.config, seed=options.seed)
    read_cluster(options.cluster, options.workers)
    names = ("config", "out", "cluster", "workers", "seed", "replace", *others)
    return {name: getattr(options, name) for name in names}


def _run(options: Namespace) -> None:
    """Run an analysis, or continue one."""
    arguments = _analysis_arguments(options, "data")
    if options.dry_run:
        from clusterrates.workflow.dry_run import dry_run

        print(dry_run(**arguments))
    else:
        from clusterrates.workflow.driver import run

        run(**arguments, quiet=options.quiet)


def _calibrate(options: Namespace) -> None:
    """Simulate and fit many surveys, and report bias and coverage."""
    arguments = _analysis_arguments(options, "surveys", "pool", "score_cuts", "abc", "corrected_only", "quiet")
    from clusterrates.workflow.calibration import calibrate

    calibrate(**arguments)


def _vet(options: Namespace) -> None:
    """Run the Robovetter on a table of metrics."""
    from clusterrates.kepler.thresholds import load_thresholds

    thresholds = load_thresholds(options.thresholds)
    if options.out.resolve() == options.input.resolve():
        raise InputError(f"--out would replace the input {options.input}. Choose another file.")
    from clusterrates.kepler.robovetter import read_metrics, vet, write_verdicts

    metrics = read_metrics(options.input)
    verdicts = vet(metrics, thresholds, options.draws, options.seed)
    write_verdicts(metrics, verdicts, options.out)
    print(f"{verdicts['passed'].sum():,} of {len(verdicts):,} events are planet candidates: {options.out}")


def _fetch(options: Namespace) -> None:
    """Download a config's inputs, and check them."""
    from clusterrates.config.files import load_config

    config = load_config(options.config)
    from clusterrates.workflow.driver import describe, plan_run

    run, _ = describe(plan_run(config, options.data, quiet=False), {})
    print(f"All {len(run.record['input_hashes'])} input files are in {options.data}, and can be read.")


def _report(options: Namespace) -> None:
    """Write the tables, figures and page again from a run's store, with no refit."""
    from clusterrates.workflow.driver import redraw

    redraw(options.out, workers=options.workers, quiet=options.quiet)


def _export(options: Namespace) -> None:
    """Write a run's corrected rates as a grid for EXOSIMS, or in SAG13's bins."""
    from clusterrates.workflow.export import export_results

    labels = {label: getattr(options, label) for label in ("model", "sample") if getattr(options, label)}
    case = {"catalog": options.catalog, "score_cut": options.score_cut, **labels}
    limits = {axis: ends for axis, *ends in options.limits}
    print(export_results(options.results, options.format, options.out, limits, case))


def _status(options: Namespace) -> None:
    """Show what a run has finished."""
    from clusterrates.workflow.status import status

    print(status(options.out))


def _init(options: Namespace) -> None:
    """Write a commented starter config."""
    from clusterrates.config.files import bundled

    if options.file.exists():
        raise InputError(f"{options.file} already exists. Give another name.")
    starter = "starter.toml" if options.kind == "grid" else f"starters/{options.kind}.toml"
    options.file.write_bytes((bundled("configs") / starter).read_bytes())
    print(f"Wrote {options.file}. Name your files in it, then: clusterrates run {options.file} --out results")
