"""Train on a community's 300 corrections, and judge its fresh posts before and after. The posts are model-written."""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tonedown.app import show

_TONEDOWN = [sys.executable, "-m", "tonedown"]


def _right(fresh: list[dict[str, str]], **variables: str) -> float:
    posts = "".join(json.dumps({"text": row["text"]}) + "\n" for row in fresh)
    command = [*_TONEDOWN, "check", "-", "--no-rewrite"]
    done = subprocess.run(
        command, input=posts, stdout=subprocess.PIPE, text=True, env=os.environ | variables, check=True
    )
    decisions = [json.loads(line)["decision"] for line in done.stdout.splitlines()]
    wanted = ("allow" if row["label"] == "neutral" else "flag" for row in fresh)
    return sum(map(str.__eq__, decisions, wanted)) / len(fresh)


def main() -> None:
    with Path(__file__).with_name("climbers.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    fresh = [row for row in rows if row["use"] == "fresh"]
    with tempfile.TemporaryDirectory() as folder:
        corrections, out = Path(folder, "corrections.jsonl"), Path(folder, "out")
        corrections.write_text("".join(json.dumps(row) + "\n" for row in rows if row["use"] == "train"))
        started = time.monotonic()
        subprocess.run([*_TONEDOWN, "train", corrections, "--out", out], check=True)
        minutes = (time.monotonic() - started) / 60
        after = _right(fresh, TONEDOWN_MEMBERS=str(out), TONEDOWN_MODEL_DIR=f"{folder}/built")
    show.table("Tuning", [{"minutes": minutes, "right before": _right(fresh), "right after": after}])


if __name__ == "__main__":
    main()
