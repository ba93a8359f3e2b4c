"""Measures one peer: checks its rows, reports that it is ready, and times them when told to.

Checking includes compiling, so several workers do it at once. Timing needs the machine to itself.
"""

import argparse
import json
import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from . import CPU_PEERS, GPU_PEERS, READY
from .check import Reference
from .closeness import outputs
from .dialect import NumPyDialect
from .folder import Folder
from .gradient_data import GRADIENT_DATA
from .peer import Form, Peer
from .program_data import PROGRAM_DATA
from .rows import Row, Sizes, describe
from .trial import Line, check_program, check_result, input_maker

# The same method as in timing.cpp, but that slow calls are repeated less.
BATCHES = 5
BATCH_SECONDS = 0.03
ENOUGH_SECONDS = 0.3


def load_peer(name: str, *, gpu: bool) -> Peer:
    """Import one library only: the others need not be installed."""
    if name == "NumPy":
        from .numpy_peer import NumPy

        return NumPy()
    if name == "CuPy":
        from .cupy_peer import CuPy

        return CuPy()
    if name == "JAX":
        # Naming the platform makes a missing GPU an error, and not a silent run on the CPU.
        os.environ["JAX_PLATFORMS"] = "cuda" if gpu else "cpu"
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        from .jax_peer import Jax

        return Jax()
    # A pool of compiler processes takes longer to start than these small graphs take to compile.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    from .torch_peer import PyTorch, TorchCompile

    return PyTorch(gpu=gpu) if name == "PyTorch" else TorchCompile(gpu=gpu)


def seconds_per_call(call: Callable[[], object], wait: Callable[[object], None]) -> float:
    """Return the median over batches of back-to-back calls, each batch ending in one wait."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        # Dropping each result at once lets the allocator reuse it, as Fusel's does.
        for _ in range(calls - 1):
            call()
        wait(call())
        return time.perf_counter() - start

    # The check has already compiled the form, so one long call needs no warm-up.
    if (elapsed := batch(1)) > 2 * ENOUGH_SECONDS:
        return elapsed
    calls = 1
    while (elapsed := batch(calls)) < BATCH_SECONDS:
        calls = math.ceil(calls * 1.25 * BATCH_SECONDS / elapsed)
    samples = [elapsed]
    while len(samples) < BATCHES and sum(samples) < ENOUGH_SECONDS:
        samples.append(batch(calls))
    return statistics.median_low(samples) / calls


def summary(error: Exception) -> str:
    """Return an exception as one short line."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]


@dataclass
class Trial:
    """One row on one peer. A form that fails is recorded, and the others go on."""

    peer: Peer
    name: str
    forms: dict[str, Form]
    inputs: Callable[[], list[Any]]
    # It computes the expected result, and returns a function that raises on any other.
    checker: Callable[[], Callable[[Any], None]]
    eager_bytes: int = 0
    correct: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    @property
    def needs_whole_device(self) -> bool:
        """Whether even checking the row must wait until the other peers are idle."""
        return self.peer.eager and self.eager_bytes > 0

    def check(self) -> None:
        """Find the forms that give the right result."""
        try:
            if self.needs_whole_device and self.eager_bytes > self.peer.usable_bytes():
                raise MemoryError(f"skipped, as it would need {self.eager_bytes / 1e9:.0f} GB")
            check = self.checker()
        except Exception as error:
            self.errors = dict.fromkeys(self.forms, summary(error))
            return
        for kind, form in self.forms.items():
            try:
                # Fresh inputs, so that no stencil passes on what the one before it wrote.
                check(form(*self.inputs()))
                self.correct.append(kind)
            except Exception as error:
                self.errors[kind] = summary(error)

    def measure(self) -> None:
        """Time the correct forms."""
        for kind in self.correct:
            try:
                call = partial(self.forms[kind], *self.inputs())
                self.seconds[kind] = seconds_per_call(call, self.peer.wait)
            except Exception as error:
                self.errors[kind] = summary(error)


def kernel_trials(peer: Peer, names: list[str], sizes: Sizes) -> list[Trial]:
    """Set up rows of rows.py, whose inputs each peer generates for itself."""
    forms, rows = peer.kernels(sizes["bins"]), describe(sizes)

    def trial(name: str, row: Row) -> Trial:
        def checker() -> Callable[[Any], None]:
            return Reference(peer, name, row, sizes["bins"]).check

        return Trial(peer, name, forms[name], partial(peer.inputs, row), checker, row.eager_bytes)

    return [trial(name, rows[name]) for name in names]


def port_trials(peer: Peer, names: list[str], root: Path) -> list[Trial]:
    """Set up ports, whose arguments and expected results are in files."""
    forms = peer.ports()

    # No port changes its arguments, so the forms of a row share them.
    @lru_cache(maxsize=1)
    def inputs(folder: Folder) -> list[Any]:
        return peer.arguments(folder.load("argument"))

    def trial(name: str, folder: Folder) -> Trial:
        def check(result: Any) -> None:
            folder.check([peer.to_host(output) for output in outputs(result)])

        return Trial(peer, name, forms[name], partial(inputs, folder), lambda: check)

    return [trial(name, Folder(root / name)) for name in names]


def statement_trials(peer: Peer, lines: dict[str, Line]) -> list[Trial]:
    """Set up rows of statements.py, from what Fusel reported of their inputs and results."""
    d, forms = peer.statements()

    def trial(name: str, line: Line) -> Trial:
        return Trial(peer, name, forms[name], input_maker(d, line), lambda: partial(check_result, d, line))

    return [trial(name, line) for name, line in lines.items()]


def program_trials(peer: Peer, lines: dict[str, Line], *, gradients: bool = False) -> list[Trial]:
    """Set up rows of programs.py or gradients.py, from what Fusel reported of their sizes and results."""
    counts = {name: len(line["checksums"]) for name, line in lines.items()}
    forms, data = (peer.gradients(counts), GRADIENT_DATA) if gradients else (peer.programs(), PROGRAM_DATA)

    def trial(name: str, line: Line) -> Trial:
        def inputs() -> list[Any]:
            return peer.arguments(data[name](*line["inputs"]))

        def check(result: Any) -> None:
            if gradients:
                check_result(NumPyDialect(), line, tuple(map(peer.to_host, result)))
            else:
                check_program(line, peer.to_host(result))

        return Trial(peer, name, forms[name], inputs, lambda: check)

    return [trial(name, line) for name, line in lines.items()]


def main() -> None:
    """Run the worker."""
    parser = argparse.ArgumentParser(prog="python -m peers", description=__doc__)
    parser.add_argument("peer", choices=sorted({*CPU_PEERS, *GPU_PEERS}))
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--sizes", type=json.loads, help="the sizes that fusel-bench --json reports")
    source.add_argument("--ports", type=Path, help="where compare.py wrote a folder for each port")
    source.add_argument("--statements", type=json.loads, help="fusel-bench's line for each statement")
    source.add_argument("--programs", type=json.loads, help="fusel-bench's line for each program")
    source.add_argument("--gradients", type=json.loads, help="fusel-bench's line for each gradient")
    parser.add_argument("rows", nargs="+")
    parser.add_argument("--gpu", action="store_true")
    arguments = parser.parse_args()

    # The libraries and their compilers may print; only our own lines go to the real standard output.
    channel = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    peer = load_peer(arguments.peer, gpu=arguments.gpu)
    if arguments.ports:
        trials = port_trials(peer, arguments.rows, arguments.ports)
    elif arguments.statements:
        trials = statement_trials(peer, {row: arguments.statements[row] for row in arguments.rows})
    elif lines := arguments.programs or arguments.gradients:
        chosen = {row: lines[row] for row in arguments.rows}
        trials = program_trials(peer, chosen, gradients=bool(arguments.gradients))
    else:
        trials = kernel_trials(peer, arguments.rows, arguments.sizes)
    for trial in trials:
        if not trial.needs_whole_device:
            print(trial.name, file=channel)
            trial.check()
            peer.release()
    print(READY, file=channel)
    if not sys.stdin.readline():
        return
    for trial in trials:
        if trial.needs_whole_device:
            trial.check()
        trial.measure()
        line = {"name": trial.name, "version": peer.version, "seconds": trial.seconds, "errors": trial.errors}
        print(json.dumps(line), file=channel)
        peer.release()


if __name__ == "__main__":
    main()
