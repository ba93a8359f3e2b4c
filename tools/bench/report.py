"""Draws the results as a Markdown table and as a chart."""

from pathlib import Path
from statistics import geometric_mean

from results import Results


def number(value: float) -> str:
    """Format three significant digits, or all the digits before the point."""
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def headline(results: Results) -> str:
    """Return the geometric mean of the ratios, with and without the row that is bound by the launch."""
    ratios = results.ratios()
    if not ratios:
        return "No row has both a time for Fusel and one for a peer."
    mean = geometric_mean(ratios.values())
    text = f"Geometric mean over {len(ratios)} of {len(results.fusel)} rows: {mean:.2f}x"
    large = [ratio for row, ratio in ratios.items() if row != "small"]
    return text + (f" ({geometric_mean(large):.2f}x without small)." if 0 < len(large) < len(ratios) else ".")


def against_numpy(results: Results) -> list[str]:
    """Return the geometric mean of the ratios to NumPy, if it is one of several peers."""
    ratios = results.ratios("NumPy")
    if not ratios or len(results.peers) == 1:
        return []
    return [f"Against NumPy alone, over {len(ratios)} rows: {geometric_mean(ratios.values()):.2f}x."]


def costs(results: Results) -> list[str]:
    """Return what the gradients cost in runs of their functions, if the rows are gradients."""
    known = [line["cost"] for line in results.fusel.values() if "cost" in line]
    if not known:
        return []
    mean = geometric_mean(known)
    return [f"Cost, a gradient's time over its function's: {mean:.1f} in the mean, {max(known):.1f} at most."]


def failures(results: Results) -> list[str]:
    """List what went wrong, each message once."""
    where: dict[tuple[str, str], list[str]] = {}
    for row, line in results.fusel.items():
        if "error" in line:
            where.setdefault(("Fusel", line["error"]), []).append(row)
        for peer, rows in results.peers.items():
            for form, error in rows[row].errors.items() if row in rows else ():
                where.setdefault((peer, error), []).append(row if form == "all" else f"{row} ({form})")
    return [f"- {who} on {', '.join(rows)}: {error}" for (who, error), rows in where.items()]


def table(results: Results) -> str:
    """Return the Markdown table, with its caption and the failures."""
    programs = results.summed in ("programs", "gradients")
    # For each further column, its key in Fusel's lines and what that is multiplied by.
    further = {"first run": ("first_ms", 1.0)} if programs else {}
    if results.summed == "gradients":
        further |= {"peak MB": ("peak_mb", 1), "function": ("function_us", 1e-3), "cost": ("cost", 1)}
    unit, per_second = ("µs", 1e6) if results.device["type"] == "gpu" and not programs else ("ms", 1e3)
    sized = all("size" in line for line in results.fusel.values())
    ratios = {"ratio": results.ratios()}
    if sized and against_numpy(results):
        ratios["to NumPy"] = results.ratios("NumPy")
    counted = results.summed is not None
    body = []
    for row, ours in results.fusel.items():
        peers = results.peer_seconds(row)
        times = [results.fusel_seconds(row), *map(peers.get, results.peers)]
        cells = [row, ours["size"]] if sized else [row]
        cells += [str(ours.get("launches", "-"))] if counted else []
        cells += [number(ours[key] * scale) if key in ours else "-" for key, scale in further.values()]
        cells += ["-" if seconds is None else number(seconds * per_second) for seconds in times]
        body.append(cells + [f"{column[row]:.2f}x" if row in column else "-" for column in ratios.values()])
    header = [
        "workload",
        *(["size"] if sized else []),
        *(["launches"] if counted else []),
        *further,
        "Fusel",
        *results.peers,
        *ratios,
    ]
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]

    def line(cells: list[str]) -> str:
        padded = [cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]
        return f"| {' | '.join(padded)} |"

    rule = line(["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    versions = "".join(f", {peer} {version}" for peer, version in results.versions.items())
    caption = [
        f"{results.device['name']} ({results.device['driver']}){versions}.",
        f"Times are in {unit} a call; the ratio is the best peer's time over Fusel's.",
    ]
    if results.device.get("scale", 1) != 1:
        caption.append(f"Sizes are scaled by {results.device['scale']:g}.")
    if not results.same_run:
        caption.append("The peers' times are from an earlier run.")
    means = [headline(results), *against_numpy(results), *costs(results)]
    blocks = [caption, [line(header), rule, *map(line, body)], means, failures(results)]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def draw_chart(results: Results, path: Path) -> None:
    """Draw each row's ratio as a bar from 1x, on a logarithmic axis."""
    # Only the chart needs matplotlib.
    import matplotlib
    from matplotlib.figure import Figure

    ratios = dict(sorted(results.ratios().items(), key=lambda item: item[1]))
    figure = Figure(figsize=(8, 1.4 + 0.27 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    colours = ["#2a7ab0" if ratio >= 1 else "#d1603d" for ratio in ratios.values()]
    bars = axes.barh(list(ratios), [ratio - 1 for ratio in ratios.values()], left=1, color=colours)
    labels = []
    for row, ratio in ratios.items():
        peers = results.peer_seconds(row)
        labels.append(f"{ratio:.2f}x {min(peers, key=peers.__getitem__)}")
    axes.bar_label(bars, labels, padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    low, high = min([1.0, *ratios.values()]), max([2.0, *ratios.values()])
    room_for_labels = (high / low) ** 0.35
    axes.set_xlim(low / room_for_labels, high * room_for_labels)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_xlabel("the best peer's time over Fusel's")
    axes.set_title(f"{results.device['name']}\n{headline(results)}", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    # No date and no random ids, so that the same results give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "fusel", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
