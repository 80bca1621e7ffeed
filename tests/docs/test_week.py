"""The commands of docs/week.md, through real Kafka."""

import json
import re
import shlex
import shutil

from harness.contract import ROOT
from harness.site import json_lines, until

ESCAPES = "<script>\x1b]0;x\x07$a^$"


def test_week_from_rules_to_report(site, tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(ROOT / "examples/week", tmp_path / "week"))
    page = (ROOT / "docs/week.md").read_text().replace("$PWD", str(folder))
    site.settings |= {name.lower(): value for name, value in re.findall(r" TONEDOWN_(\w+)=(\S+)", page)}
    commands = [shlex.split(line) for line in re.findall(r"(?m)^tonedown ([^>\n]+)", page)]
    send, tail, feedback, explain, try_policy, report, export, erase = commands

    def run(*arguments):
        done = site.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    site.worker("all")
    run(*send)
    site.produce({"id": "p6", "room": ESCAPES, "body": "tea"})
    verdicts = {verdict["id"]: verdict for verdict in site.messages("moderated", 6)}
    found = [(verdicts[name]["decision"], verdicts[name]["field"]) for name in ("p1", "p2", "p3")]
    assert found == [("flag", "body"), ("allow", "title"), ("flag", "title")]
    site.produce(verdicts["p1"], b"[not ours]", None, to="moderated")
    site.records("rewrites", 3)
    assert sorted(verdict["id"] for verdict in json_lines(run(*tail))) == ["p3", "p4"]
    run(*feedback)
    appeal = json.loads(run(*explain, "--json"))
    assert {"words": "discord", "because": "a block term"} in appeal["words"] and appeal["feedback"][0][
        "said"
    ] == "allow"
    tried = json.loads(run(*try_policy, "--json"))
    assert {"channel": "pub", "from": "allow", "to": "flag", "posts": 1} in tried["by channel"] and not tried[
        "not tried"
    ]
    shown, html = run(*report), (folder / "week.html").read_text()
    assert re.search(r"\n6 +3 +0 +3 *\n", shown) and re.search(r"overturned.*\n2 +1 +0.500", shown)
    assert "\x1b" not in shown and "<script" not in html and "&lt;script&gt;" in html and "data:image/png" in html
    exported = {row["id"]: (row["text"], row["insult"]) for row in json_lines(run(*export))}
    assert exported == {"p1": ("the build broke again, you idiot", 1), "p4": ("add me on discord", 0)}
    run(*erase)
    assert [row["id"] for row in json_lines(run(*export))] == ["p4"]
    shutil.copy(folder / "stricter.toml", folder / "policy.toml")
    pub = {"room": "pub", "body": "you idiot"}
    until(
        lambda: (
            site.produce(pub)
            or any(b'"decision":"flag"' in (r.value() or b"") and b'"pub"' in r.value() for r in site.poll("moderated"))
        )
    )
