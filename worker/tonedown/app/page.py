"""One self-contained HTML page of tables and plots. Everything in it is escaped, and it can load and run nothing."""

import base64
import io
from collections.abc import Collection, Mapping
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from tonedown.app.show import Tables


def _png(figure: Figure) -> str:
    figure.savefig(image := io.BytesIO(), format="png")
    return base64.b64encode(image.getvalue()).decode()


def write(
    path: Path,
    title: str,
    about: Mapping[str, object],
    tables: Tables,
    plots: Mapping[str, Figure],
    errors: Tables,
    leading: Collection[str] = (),
) -> None:
    """Write the page. The `leading` tables come before the plots. `errors` quote posts, and stay folded away."""
    template = jinja2.Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"), autoescape=True)
    images = {name: _png(figure) for name, figure in plots.items()}
    page = template.render(title=title, about=about, tables=tables, plots=images, errors=errors, leading=leading)
    path.write_text(page, "utf-8")
