#!/usr/bin/env python3
"""Benchmarks Fusel beside its peers on the same device, and prints one Markdown table."""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from cases import SIZES, SUITES
from peers import COMPILERS, CPU_PEERS, FUNCTION_PEERS, GPU_PEERS, GRADIENT_PEERS, VENDOR_PEERS
from peers.trial import require_sums
from report import draw_chart, failures, table
from results import Results
from runner import SUMMED, run_fusel, run_peers, run_ports, run_statements

SUITE_ROWS = {name: list(rows) for name, rows in (SUMMED | SUITES).items()}


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help="the workloads to run (default: all)")
    parser.add_argument("--fusel", type=Path, metavar="BINARY", help="the fusel-bench to run")
    parser.add_argument(
        "--suite",
        choices=SUITE_ROWS,
        help="instead of the 19 rows; vendor is matmul, sort and FFT",
    )
    parser.add_argument("--size", choices=SIZES, help="the sizes of a suite (default: those for the device)")
    parser.add_argument("--check", action="store_true", help="only compare a suite's results with NumPy's")
    parser.add_argument("--scale", type=float, default=1, help="multiply the work by this, for a quick run")
    parser.add_argument(
        "--peer",
        action="append",
        choices=sorted({*CPU_PEERS, *GPU_PEERS}),
        help="run only this peer; may be repeated",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=200,
        metavar="SECONDS",
        help="how long a peer may take to check a row, and again to time it (default: %(default)s)",
    )
    parser.add_argument("--save", type=Path, metavar="FILE", help="write the raw results as JSON")
    parser.add_argument(
        "--load",
        type=Path,
        metavar="FILE",
        help="use saved results; with --fusel, measure Fusel again and keep the peers' times",
    )
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="draw the ratios")
    arguments = parser.parse_intermixed_args()
    if not arguments.fusel and not arguments.load:
        parser.error("give --fusel, --load, or both")
    if not arguments.suite and (arguments.size or arguments.check):
        parser.error("--size and --check need --suite")
    if arguments.check and not arguments.fusel:
        parser.error("--check needs --fusel")
    if arguments.suite and arguments.scale != 1:
        parser.error("a suite takes --size, and not --scale")
    if arguments.suite and (unknown := set(arguments.rows) - set(SUITE_ROWS[arguments.suite])):
        parser.error(f"{arguments.suite} has no row {', '.join(sorted(unknown))}")
    for path in (arguments.fusel, arguments.load):
        if path and not path.is_file():
            parser.error(f"{path} is not a file")
    return arguments


def measure_fusel(arguments: argparse.Namespace, scratch: Path) -> Results:
    """Run the chosen rows. The files of a suite stay in `scratch`, for the peers."""
    if not arguments.suite:
        return run_fusel(arguments.fusel, arguments.rows, arguments.scale)
    if arguments.suite in SUMMED:
        return run_statements(
            arguments.fusel, arguments.suite, arguments.rows, arguments.size, timed=not arguments.check
        )
    return run_ports(
        arguments.fusel, arguments.suite, arguments.rows, arguments.size, scratch, timed=not arguments.check
    )


def reject_changed(results: Results, saved: Results) -> None:
    """Fail each statement whose results are no longer those that the peers were checked against."""
    for row, line in results.fusel.items():
        if "checksums" in line and "checksums" in saved.fusel.get(row, {}):
            try:
                require_sums([total for total, _ in line["checksums"]], saved.fusel[row])
            except ValueError as error:
                results.fusel[row] = {"size": line["size"], "error": str(error)}


def obtain(arguments: argparse.Namespace, scratch: Path) -> Results:
    """Measure, load, or measure Fusel against loaded peers."""
    if not arguments.fusel:
        saved = Results.load(arguments.load)
        if missing := set(arguments.rows) - set(saved.fusel):
            sys.exit(f"{arguments.load} has no row {', '.join(sorted(missing))}")
        return replace(saved, fusel={row: saved.fusel[row] for row in arguments.rows or saved.fusel})

    results = measure_fusel(arguments, scratch)
    if arguments.load:
        saved = Results.load(arguments.load)
        if (saved.device["name"], saved.sizes) != (results.device["name"], results.sizes):
            sys.exit(f"{arguments.load} was measured on another device or at other sizes")
        reject_changed(results, saved)
        return replace(results, peers=saved.peers, versions=saved.versions, same_run=False)

    available: tuple[str, ...] = GPU_PEERS if results.device["type"] == "gpu" else CPU_PEERS
    if arguments.suite in ("statements", "programs"):
        available = COMPILERS
    if arguments.suite == "gradients":
        available = GRADIENT_PEERS
    if arguments.suite == "functions":
        available = tuple(peer for peer in available if peer in FUNCTION_PEERS)
    if misplaced := set(arguments.peer or ()) - set(available):
        sys.exit(f"{', '.join(sorted(misplaced))}: the peers here are {', '.join(available)}")
    wanted = arguments.peer or (VENDOR_PEERS if arguments.suite == "vendor" else available)
    run_peers(
        results, [peer for peer in available if peer in wanted], scratch, arguments.timeout, arguments.save
    )
    return results


def check(results: Results) -> int:
    """Return 1 if some row differs from NumPy. One that needs a double the device lacks is only listed."""
    errors = [line["error"] for line in results.fusel.values() if "error" in line]
    rows = len(results.fusel)
    print(f"{rows - len(errors)} of {rows} rows agree with NumPy.", *failures(results), sep="\n")
    return 0 if all(": needs double" in error for error in errors) else 1


def main() -> int:
    """Return 1 if some row has no ratio, because Fusel or every peer failed on it."""
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="fusel-bench-") as scratch:
        if arguments.check:
            return check(measure_fusel(arguments, Path(scratch)))
        results = obtain(arguments, Path(scratch))
    print(table(results), flush=True)
    if arguments.save:
        results.save(arguments.save)
    if arguments.chart:
        draw_chart(results, arguments.chart)
    return 0 if len(results.ratios()) == len(results.fusel) else 1


if __name__ == "__main__":
    sys.exit(main())
