"""A report's plots. No name that a user wrote goes into one, where it could be read as a formula."""

from datetime import datetime, timedelta
from typing import Any

from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from tonedown.app.show import Tables

_DECISIONS = {"flag": "#b3261e", "review": "#e8a200", "allow": "#b8c0cc"}
_HARMS = ["#b3261e", "#e8710a", "#c9a400", "#6a1b9a", "#d6479a", "#1a4fa0", "#5aa9e6", "#7a4b2a", "#444444"]  # no green


def _middles(rows: list[dict[str, Any]]) -> tuple[list[datetime], timedelta]:
    """Return the middle of each row's hour or day, and that length."""
    step = timedelta(hours=1) if "T" in rows[0]["period"] else timedelta(days=1)
    return [datetime.fromisoformat(row["period"]) + step / 2 for row in rows], step


def _figure(rows: list[dict[str, Any]], label: str) -> tuple[Figure, Any]:
    figure, (times, step) = Figure(figsize=(9, 3.2), layout="constrained"), _middles(rows)
    axes, locator = figure.subplots(), AutoDateLocator()
    axes.set(ylabel=label, xlabel="UTC", xlim=(times[0] - step / 2, times[-1] + step / 2))
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    return figure, axes


def _bars(rows: list[dict[str, Any]], decisions: list[str]) -> Figure:
    (figure, axes), (times, step), bottoms = _figure(rows, "Posts"), _middles(rows), [0] * len(rows)
    for decision in decisions:
        counts = [row[decision] for row in rows]
        axes.bar(times, counts, 0.9 * step, bottoms, color=_DECISIONS[decision], label=decision)
        bottoms = [bottom + count for bottom, count in zip(bottoms, counts, strict=True)]
    axes.yaxis.get_major_locator().set_params(integer=True)
    figure.legend(loc="outside right upper")
    return figure


def _scores(rows: list[dict[str, Any]]) -> Figure:
    figure, axes = _figure(rows, "Mean score")
    axes.set_prop_cycle(color=_HARMS)
    for name in (name for name in rows[0] if name != "period"):
        axes.plot(_middles(rows)[0], [row[name] for row in rows], marker="o", label=name)
    axes.set_ylim(bottom=0)
    figure.legend(loc="outside right upper")
    return figure


def plots(tables: Tables) -> dict[str, Figure]:
    """Return the figures by title. Each one's axis spans the hours or days that have posts."""
    if not (rows := tables["over time"]):
        return {}
    return {
        "Held posts over time": _bars(rows, ["flag", "review"]),
        "All posts over time": _bars(rows, [*_DECISIONS]),
        "Mean scores over time": _scores(tables["mean scores"]),
    }
