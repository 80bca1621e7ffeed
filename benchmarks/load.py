"""Latency against load, drawn into docs/latency.png."""

from itertools import islice
from pathlib import Path
from statistics import median

import traffic
from matplotlib.figure import Figure

from tonedown.app import show
from tonedown.app.bench.report import latency
from tonedown.app.local import stack
from tonedown.config.settings import Settings

_SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)
_SECONDS = 4


def _draw(rows: list[dict[str, float]]) -> None:
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.subplots()
    for name in ("p99 ms", "p50 ms"):
        axes.plot([row["posts a second"] for row in rows], [row[name] for row in rows], marker="o", label=name[:3])
    axes.set(xlabel="posts offered a second", ylabel="milliseconds, Kafka to Kafka", xlim=0, ylim=0)
    axes.legend()
    figure.savefig(Path(__file__).parents[1] / "docs" / "latency.png")


def main() -> None:
    data = traffic.data_folder(__doc__)
    source = traffic.mixed(data)
    with stack.temporary(Settings(), roles=("classify",)) as (settings, _):
        full, rows = traffic.full_load(settings, source), []
        for rate in (share * full for share in _SHARES):
            runs = [latency(settings, list(islice(source, round(rate * _SECONDS))), rate) for _ in range(3)]
            rows.append({name: median(run[name] for run in runs) for name in runs[0]})
        show.table(f"latency; full load is {full:.0f} posts a second", rows)
        _draw(rows)


if __name__ == "__main__":
    main()
