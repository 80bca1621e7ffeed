"""An evaluation as a page, with plots and the worst errors."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve

from tonedown.app import page
from tonedown.app.show import Tables
from tonedown_lab.evaluation import verdicts
from tonedown_lab.evaluation.scoring import Scored


def _plots(scored: Scored, question: str) -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    curve, calibration = figure.subplots(1, 2)
    calibration.plot([0, 1], [0, 1], color="grey", linewidth=0.7)
    for scorer in scored.scorers:
        task = scored.task(question, scorer)
        precision, recall, _ = precision_recall_curve(task.truth, task.score)
        curve.plot(recall, precision, label=scorer)
        calibration.plot(*verdicts.reliability(task)[1:], marker=".")
    curve.set(xlabel="recall", ylabel="precision", ylim=(0, 1.02))
    calibration.set(xlabel="score", ylabel=f"share that is {question}")
    curve.legend()
    return figure


def write(path: Path, about: Mapping[str, str], tables: Tables, corpora: Sequence[Scored]) -> None:
    plots = {f"{scored.name}: {question}": _plots(scored, question) for scored in corpora for question in scored.tasks}
    errors = {f"{scored.name}: worst errors": verdicts.worst_errors(scored) for scored in corpora}
    page.write(path, "Tonedown evaluation", about, tables, plots, errors)
