"""The raw results of a comparison, and their JSON file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class PeerResult:
    """One row on one peer: for each form of it, the time of a call or what went wrong."""

    seconds: dict[str, float] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    @property
    def best(self) -> float | None:
        """The time of the fastest form."""
        return min(self.seconds.values(), default=None)


@dataclass
class Results:
    """Everything that a table or a chart is drawn from."""

    # These three are lines of `fusel-bench --json`; the last has one for each row.
    # A suite has no line of sizes, and its own are named under "ports" or as in `summed`.
    device: dict[str, Any]
    sizes: dict[str, Any]
    fusel: dict[str, dict[str, Any]]
    # By peer, then by row.
    peers: dict[str, dict[str, PeerResult]] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    same_run: bool = True

    @property
    def summed(self) -> str | None:
        """The key of `sizes`, if the rows are checked by their sums."""
        return next((kind for kind in ("statements", "programs", "gradients") if kind in self.sizes), None)

    def fusel_seconds(self, row: str) -> float | None:
        """Return Fusel's time, unless it failed."""
        microseconds = self.fusel[row].get("time_us")
        return None if microseconds is None else float(microseconds) * 1e-6

    def peer_seconds(self, row: str) -> dict[str, float]:
        """Return the time of each peer that ran the row."""
        times = {peer: rows[row].best for peer, rows in self.peers.items() if row in rows}
        return {peer: seconds for peer, seconds in times.items() if seconds is not None}

    def ratios(self, peer: str | None = None) -> dict[str, float]:
        """Return one peer's time, or else the best peer's, over Fusel's, for the rows that have both."""
        ratios = {}
        for row in self.fusel:
            times = [seconds for name, seconds in self.peer_seconds(row).items() if peer in (None, name)]
            if times and (ours := self.fusel_seconds(row)):
                ratios[row] = min(times) / ours
        return ratios

    def save(self, path: Path) -> None:
        """Write the JSON file."""
        path.write_text(json.dumps(asdict(self), indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> "Results":
        """Read what `save` wrote."""
        raw = json.loads(path.read_text(encoding="utf-8"))
        raw["peers"] = {
            peer: {row: PeerResult(**result) for row, result in rows.items()}
            for peer, rows in raw["peers"].items()
        }
        return cls(**raw)
