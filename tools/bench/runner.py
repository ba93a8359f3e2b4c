"""Runs fusel-bench and the peers, each in a process of its own."""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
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
from peers.gradient_data import GRADIENT_DATA
from peers.gradients import plain_objectives
from peers.ports import plain_ports
from peers.program_data import PROGRAM_DATA
from peers.programs import plain_programs
from peers.statements import plain_statements
from peers.trial import check_by_differences, check_program, check_result, input_maker
from results import PeerResult, Results

# The suites whose results are checked by their sums, each with NumPy's form of every row.
SUMMED = {
    "statements": plain_statements(NumPyDialect()),
    "functions": plain_functions(NumPyDialect(), NUMPY_SPELLINGS),
    "programs": plain_programs(NumPyDialect()),
    "gradients": plain_objectives(NumPyDialect()),
}


def usable_cores() -> int:
    """Return how many processes may work side by side."""
    return min(len(os.sched_getaffinity(0)), 16)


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


def surviving_rows(binary: Path, options: Sequence[str], rows: Sequence[str]) -> list[dict[str, Any]]:
    """Return a line for each of `rows`. After a crash, a new process goes on with the next."""
    lines: list[dict[str, Any]] = []
    while len(lines) < len(rows):
        lines += bench_lines(binary, *options, *rows[len(lines) :], may_crash=True)["row"]
        if len(lines) < len(rows):
            lines.append({"error": "its process crashed"})
    return lines


def check_ports(binary: Path, root: Path, names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Run Fusel once on cases that are under `root`, and compare its results with NumPy's."""
    lines = surviving_rows(binary, ["ports", "--no-time"], [str(root / name) for name in names])
    for name, line in zip(names, lines, strict=True):
        if "error" not in line:
            try:
                Folder(root / name).check(Folder(root / name).arrays("result"))
            except ValueError as error:
                line["error"] = str(error)
        for file in (root / name).glob("result*"):
            file.unlink()
    return dict(zip(names, lines, strict=True))


def run_ports(
    binary: Path, suite: str, names: Sequence[str], size: str | None, root: Path, *, timed: bool
) -> Results:
    """Write each case under `root` with NumPy's results, check Fusel on it, and time those that are right."""
    device = bench_lines(binary, "ports")["device"][0]
    size = size or device["type"]
    names = list(names or SUITES[suite])
    cores = min(usable_cores(), len(names))
    rows: dict[str, dict[str, Any]] = {}
    with ProcessPoolExecutor(cores) as pool:
        list(pool.map(partial(write_case, suite, size, root), names))
        # This also builds the kernels side by side, and leaves them in the cache for the timing.
        for share in pool.map(partial(check_ports, binary, root), (names[i::cores] for i in range(cores))):
            rows |= share

    if timed:
        os.sync()  # or writing those files out would compete with the timing
        right = [name for name in names if "error" not in rows[name]]
        lines = surviving_rows(binary, ["ports"], [str(root / name) for name in right])
        rows.update(zip(right, lines, strict=True))
    sized = {name: rows[name] | {"size": SUITES[suite][name].describe(size)} for name in names}
    return Results(device, {"ports": size}, sized)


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
                elif suite == "gradients":
                    check_by_differences(line, SUMMED[suite][name], GRADIENT_DATA[name](*line["inputs"]))
                else:
                    check_result(d, line, SUMMED[suite][name](*input_maker(d, line)()))
            except ValueError as error:
                line["error"] = str(error)
    device = lines["device"][0]
    return Results(device, {"statements" if suite == "functions" else suite: size or device["type"]}, rows)


class Worker:
    """A `python -m peers` process. If it dies or hangs on a row, a new one takes the other rows."""

    def __init__(self, peer: str, rows: Sequence[str], results: Results, root: Path, timeout: float) -> None:
        self.peer = peer
        # Those that have neither a time nor an error yet.
        self.rows = list(rows)
        self.results = results
        self.measured = results.peers.setdefault(peer, {})
        self.root = root
        self.timeout = timeout
        self.ending = ""
        self.process = self.start()

    def start(self) -> subprocess.Popen[str]:
        """Start a process on the rows that are left."""
        results = self.results
        device = ["--gpu"] if results.device["type"] == "gpu" else []
        if "ports" in results.sizes:
            source = ["--ports", str(self.root)]
        elif results.summed:
            source = [f"--{results.summed}", json.dumps({row: results.fusel[row] for row in self.rows})]
        else:
            source = ["--sizes", json.dumps(results.sizes)]
        return subprocess.Popen(
            [sys.executable, "-m", "peers", *device, *source, self.peer, *self.rows],
            cwd=Path(__file__).parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def next_line(self) -> str:
        """Return a line of output, or nothing if the process has ended or is killed for taking too long."""

        def expire() -> None:
            self.ending = f"stopped after {self.timeout:g} s"
            self.process.kill()

        timer = threading.Timer(self.timeout, expire)
        timer.start()
        try:
            line = self.process.stdout.readline().strip() if self.process.stdout else ""
            if not line:
                self.process.wait()
            return line
        finally:
            timer.cancel()

    def give_up(self, rows: Sequence[str]) -> None:
        """Blame these rows for the end of the process, and start another if any are left."""
        ending = self.ending or f"its process ended with status {self.process.returncode}"
        self.measured.update({row: PeerResult(errors={"all": ending}) for row in rows})
        self.rows = [row for row in self.rows if row not in rows]
        self.ending = ""
        if self.rows:
            self.process = self.start()

    def wait_until_ready(self) -> None:
        """Wait until the worker has compiled and checked its rows."""
        # A process that ends before its first row would do so again.
        suspects = self.rows
        while self.rows and (line := self.next_line()) != READY:
            if not line:
                self.give_up(suspects)
            suspects = [line] if line else self.rows

    def measure(self) -> None:
        """Let the worker time its rows, and record them."""
        while self.rows:
            if self.process.stdin is not None:
                with contextlib.suppress(BrokenPipeError), self.process.stdin as signal:
                    signal.write("go\n")
            for line in map(json.loads, iter(self.next_line, "")):
                self.results.versions[self.peer] = line["version"]
                self.measured[line["name"]] = PeerResult(line["seconds"], line["errors"])
                self.rows.remove(line["name"])
            self.give_up(self.rows[:1])
            self.wait_until_ready()


def run_peers(
    results: Results, peers: Sequence[str], root: Path, timeout: float, save_to: Path | None
) -> None:
    """Add the peers' times for the rows of `results`, saving as they come in. Ports are under `root`."""
    rows = list(results.fusel)
    # Compiling is serial within a process, so spare cores get a share of the rows.
    cores = usable_cores()
    shares = dict.fromkeys(peers, 2 if cores >= 4 * len(peers) else 1)
    if "ports" in results.sizes and "torch.compile" in shares:
        shares["torch.compile"] = max(1, cores // 2)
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
