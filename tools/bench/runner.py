"""Runs fusel-bench and the peers, each in a process of its own."""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from cases import SUITES
from peers import READY
from peers.closeness import outputs
from peers.dialect import NumPyDialect
from peers.folder import Folder
from peers.functions import NUMPY_SPELLINGS, plain_functions
from peers.ports import plain_ports
from peers.program_data import PROGRAM_DATA
from peers.programs import plain_programs
from peers.statements import plain_statements
from peers.trial import check_program, check_result, input_maker
from results import PeerResult, Results

# The suites whose results are checked by their sums, each with NumPy's form of every row.
SUMMED = {
    "statements": plain_statements(NumPyDialect()),
    "functions": plain_functions(NumPyDialect(), NUMPY_SPELLINGS),
    "programs": plain_programs(NumPyDialect()),
}


def bench_lines(
    binary: Path, *arguments: str, may_crash: bool = False
) -> defaultdict[str, list[dict[str, Any]]]:
    """Run fusel-bench, and return its lines by kind."""
    command = [str(binary.resolve()), "--json", *arguments]
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    lines: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for line in map(json.loads, finished.stdout.splitlines()):
        lines[line.pop("kind")].append(line)
    # A row that fails is reported in its line; a crash leaves rows out, and would flatter the mean.
    if (finished.returncode not in (0, 1) and not may_crash) or not lines["device"]:
        sys.exit(f"{binary} ended with status {finished.returncode}")
    return lines


def run_fusel(binary: Path, rows: Sequence[str], scale: float) -> Results:
    """Measure Fusel. Its device and sizes are then the peers' too."""
    lines = bench_lines(binary, "--scale", str(scale), *rows)
    return Results(lines["device"][0], lines["sizes"][0], {line["name"]: line for line in lines["row"]})


def write_case(suite: str, size: str, root: Path, name: str) -> None:
    """Write the arguments of a row, and NumPy's results for them."""
    arguments = SUITES[suite][name].arguments(size)
    Folder(root / name).save("argument", arguments)
    Folder(root / name).save("expected", outputs(plain_ports(NumPyDialect())[name](*arguments)))


def run_ports(
    binary: Path, suite: str, names: Sequence[str], size: str | None, root: Path, *, timed: bool
) -> Results:
    """Write each case under `root` with NumPy's results, run Fusel on it, and compare the two."""
    device = bench_lines(binary, "ports")["device"][0]
    size = size or device["type"]
    cases = {name: SUITES[suite][name] for name in names or SUITES[suite]}
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write_case, suite, size, root), cases))

    os.sync()  # or writing those files out would compete with the timing
    options = [] if timed else ["--no-time"]
    lines = bench_lines(binary, "ports", *options, *(str(root / name) for name in cases))["row"]
    rows = {}
    for (name, case), line in zip(cases.items(), lines, strict=True):
        rows[name] = line
        if "error" not in line:
            try:
                Folder(root / name).check(Folder(root / name).load("result"))
            except ValueError as error:
                rows[name] = {"error": str(error)}
        rows[name]["size"] = case.describe(size)
    return Results(device, {"ports": size}, rows)


def run_statements(
    binary: Path, suite: str, names: Sequence[str], size: str | None, *, timed: bool
) -> Results:
    """Run a suite of SUMMED. Unless they are timed, and so go on to the peers, NumPy checks them."""
    options = [*(["--size", size] if size else []), *([] if timed else ["--no-time"])]
    rows: dict[str, dict[str, Any]] = {}
    while left := [name for name in names or SUMMED[suite] if name not in rows]:
        lines = bench_lines(binary, suite, *options, *left, may_crash=True)
        rows |= {line["name"]: line for line in lines["row"]}
        if len(lines["row"]) < len(left):
            rows[left[len(lines["row"])]] = {"error": "its process crashed"}

    d = NumPyDialect()
    for name, line in rows.items():
        line.setdefault("size", "")
        if not timed and "error" not in line:
            try:
                if suite == "programs":
                    check_program(line, SUMMED[suite][name](*PROGRAM_DATA[name](*line["inputs"])))
                else:
                    check_result(d, line, SUMMED[suite][name](*input_maker(d, line)()))
            except ValueError as error:
                line["error"] = str(error)
    device = lines["device"][0]
    return Results(
        device, {"programs" if suite == "programs" else "statements": size or device["type"]}, rows
    )


class Worker:
    """A `python -m peers` process."""

    def __init__(self, peer: str, rows: Sequence[str], results: Results, root: Path, timeout: float) -> None:
        self.peer = peer
        self.rows = rows
        self.results = results
        self.timeout = timeout
        self.ending = ""
        device = ["--gpu"] if results.device["type"] == "gpu" else []
        if "ports" in results.sizes:
            source = ["--ports", str(root)]
        elif results.summed:
            source = [f"--{results.summed}", json.dumps({row: results.fusel[row] for row in rows})]
        else:
            source = ["--sizes", json.dumps(results.sizes)]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "peers", *device, *source, peer, *rows],
            cwd=Path(__file__).parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def lines(self) -> Iterator[str]:
        """Yield the worker's output, and kill it if that takes too long."""

        def expire() -> None:
            self.ending = f"stopped after {self.timeout:g} s"
            self.process.kill()

        timer = threading.Timer(self.timeout, expire)
        timer.start()
        try:
            for line in self.process.stdout or ():
                if line.strip() == READY:
                    return
                yield line
            self.process.wait()
        finally:
            timer.cancel()

    def wait_until_ready(self) -> None:
        """Wait until the worker has compiled and checked its rows, or has ended."""
        list(self.lines())

    def measure(self) -> None:
        """Let the worker time its rows, and record them."""
        if self.process.stdin is not None:
            with contextlib.suppress(BrokenPipeError), self.process.stdin as signal:
                signal.write("go\n")
        measured = self.results.peers.setdefault(self.peer, {})
        for line in map(json.loads, self.lines()):
            self.results.versions[self.peer] = line["version"]
            measured[line["name"]] = PeerResult(line["seconds"], line["errors"])
        ending = self.ending or f"its process ended with status {self.process.returncode}"
        for row in self.rows:
            measured.setdefault(row, PeerResult(errors={"all": ending}))


def run_peers(
    results: Results, peers: Sequence[str], root: Path, timeout: float, save_to: Path | None
) -> None:
    """Add the peers' times for the rows of `results`, saving as they come in. Ports are under `root`."""
    rows = list(results.fusel)
    # Compiling is serial within a process, so spare cores get a share of the rows.
    cores = min(len(os.sched_getaffinity(0)), 16)
    shares = dict.fromkeys(peers, 2 if cores >= 4 * len(peers) else 1)
    if results.summed:
        rows = [row for row in rows if "inputs" in results.fusel[row]]
        # JAX compiles sooner, and each of its processes keeps the device memory that it has used.
        shares = {peer: max(1, cores // 4 if peer == "JAX" else cores * 2 // 3) for peer in peers}
    start = time.monotonic()
    workers = [
        Worker(peer, rows[i :: shares[peer]], results, root, timeout)
        for peer in peers
        for i in range(min(shares[peer], len(rows)))
    ]

    def progress(what: str) -> None:
        print(f"{time.monotonic() - start:5.0f} s  {what}", file=sys.stderr, flush=True)

    def prepare(worker: Worker) -> None:
        worker.wait_until_ready()
        progress(f"{worker.peer}: {'checked' if worker.process.poll() is None else 'ended early'}")

    try:
        with ThreadPoolExecutor(max(1, len(workers))) as pool:
            list(pool.map(prepare, workers))
        for worker in workers:
            worker.measure()
            progress(f"{worker.peer}: finished")
            if save_to:
                results.save(save_to)
    finally:
        for worker in workers:
            worker.process.kill()
