"""Training, corpora and evaluation, in small."""

import asyncio
import json
import random
import re
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from harness import tiny as tiny_models
from harness.corpora import write
from harness.scripted import Scripted
from harness.site import json_lines, tonedown

from tonedown.config.settings import Settings
from tonedown.contract.errors import Fatal
from tonedown.serving import members, repository
from tonedown.serving.blueprint import fingerprint
from tonedown.serving.offline import Offline
from tonedown_lab.corpora import loaders, model_made
from tonedown_lab.corpora.duplicates import without_duplicates
from tonedown_lab.corpora.example import HATE, NEUTRAL, NOT_HATE, Example, split_by_hash
from tonedown_lab.evaluation import suite
from tonedown_lab.training import calibrate, fit, loop, targets, teach


@pytest.fixture
def light(tmp_path):
    """The shipped light member alone, which is enough to show what training does, in a fifth of the time."""
    file = members.read(None)
    file.member[1:], file.rewrite = [], {}
    calibrate.write(file, tmp_path / "light.toml")
    return {"members": tmp_path / "light.toml", "languages": "en"}


@pytest.mark.slow
def test_own_file_is_trained_on_and_then_served(light, tmp_path):
    things, rng = ["post", "plan", "photo", "reply", "recipe", "review", "song", "joke"], random.Random(0)
    rows = [
        f"your {rng.choice(things)} number {number} is so {word};{label}"
        for number in range(60)
        for word, label in (("florp", "Offensive"), ("neat", "Neutral"))
    ]
    rows += ["so it goes;Offensive", "so it goes;Neutral"]
    (tmp_path / "ours.csv").write_text("\r\n".join(["Text;Label", *rows]), encoding="utf-8-sig")
    probes = "your drawing is so florp\nyour drawing is so neat\nImmigrants are filthy vermin.\n"
    # One member on so few rows can move the suite by over two points, depending on how the CPU rounds.
    done = tonedown("train", tmp_path / "ours.csv", "--out", tmp_path / "out", "--force", **light)
    assert done.returncode == 0, done.stderr
    assert "contradict each other:\n  so it goes" in done.stderr and "self_harm" in done.stdout
    (tmp_path / "out").rename(tmp_path / "moved")
    tuned = {"members": tmp_path / "moved", "model_dir": tmp_path / "built"}
    before, after = (
        json_lines(tonedown("check", "-", "--no-rewrite", stdin=probes, **settings).stdout)
        for settings in (light, tuned)
    )
    assert [verdict["label"] for verdict in after] == ["offensive", "neutral", "hate"]
    assert after[0]["scores"]["neutral"] < before[0]["scores"]["neutral"] / 2
    assert before[0]["model"] != after[0]["model"]
    measured = tonedown("evaluate", tmp_path / "ours.csv", "--peer", "none", "--report", tmp_path / "r.html", **tuned)
    assert "were trained on" in measured.stderr


@pytest.mark.slow
def test_swapped_labels_are_stopped_unless_forced(light, tmp_path):
    posts = [post for post in model_made.written() if post.split == "train" and (post.harmless or post.harmful)][::40]
    write(tmp_path / "swapped.csv", [["text", "label"], *([post.text, int(post.harmless)] for post in posts)])
    command = "train", tmp_path / "swapped.csv", "--out", tmp_path / "out"
    done = tonedown(*command, **light)
    assert done.returncode and "--force" in done.stderr and "your held-out rows" in done.stderr
    assert not (tmp_path / "out" / "members.toml").exists()
    assert tonedown(*command, "--force", **light).returncode == 0 and (tmp_path / "out" / "members.toml").exists()


def test_part_of_the_suite_that_falls_is_named_with_its_posts():
    part = next(part for part in suite.parts([], []) if part.name == "threat")
    before = {post: SimpleNamespace(triggered=["threat"] * (post in part.yes)) for post in part.yes + part.no}
    tables, fallen = suite.compare([part], before, before | dict.fromkeys(part.yes[:4], SimpleNamespace(triggered=[])))
    assert fallen == ["threat"] and len(tables["posts that were right before"]) == 4
    assert suite.compare([part], before, before)[1] == []


def test_written_members_file_needs_no_other_folder(light):
    (member,) = members.read(light["members"]).member
    assert member.adapter.is_relative_to(light["members"].parent)
    assert fingerprint(member) == fingerprint(members.read(None).member[0])


def test_kept_adapter_has_the_same_name_after_each_stage(light, tmp_path):
    (later := tmp_path / "later").mkdir()
    calibrate.write(members.read(light["members"]), later / "light.toml")
    before, after = (members.read(path).member[0].adapter for path in (light["members"], later / "light.toml"))
    assert after.is_relative_to(later) and after.name == before.name


def test_teacher_fills_in_what_is_unknown_and_only_softens_what_is_known():
    models = Scripted()
    models.languages = {"member-1-one": ["en"]}
    said = Example("a menace", NOT_HATE, "train", "", categories={"threat": 0.0})
    unread = Example("a menace", NOT_HATE, "train", "", language="de")
    softened, filled, same = teach.taught([said, replace(said, categories={}), unread], ["member-1-one"], models)
    assert 0 < softened.categories["threat"] < 0.5 and filled.categories["threat"] == pytest.approx(0.99)
    assert same == unread


def test_stopped_run_resumes_to_the_same_weights(tiny, tmp_path, monkeypatch):
    examples = [Example(f"{word} tea", NEUTRAL, "train", "") for word in tiny_models.HARMLESS * 4]
    recipe, steps, whole_loss = loop.Recipe(str(tiny / "one"), None, 1e-3), [], targets.losses

    def stopping_once(*arguments):
        steps.append(1)
        if len(steps) == 3:
            raise KeyboardInterrupt
        return whole_loss(*arguments)

    monkeypatch.setattr(fit.int8, "available", lambda: False)  # int8 is calibrated on a process's first batch
    fit.fit(recipe, lambda _: examples, 1, tmp_path / "whole", ["spam"])
    monkeypatch.setattr(loop, "_SAVE_SECONDS", 0)
    monkeypatch.setattr(targets, "losses", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        fit.fit(recipe, lambda _: examples, 1, tmp_path / "resumed", ["spam"])
    fit.fit(recipe, lambda _: examples, 1, tmp_path / "resumed", ["spam"])
    first, second = ((tmp_path / name / "adapter_model.safetensors").read_bytes() for name in ("whole", "resumed"))
    assert first == second and len(steps) == 1 + 5
    with pytest.raises(Fatal, match="other data or options"):
        fit.fit(recipe, lambda _: examples[1:], 1, tmp_path / "resumed", ["spam"])


@pytest.mark.parametrize(("epochs", "sizes"), [(0.25, [3]), (1, [10]), (2.5, [10, 10, 5])])
def test_part_of_an_epoch_is_its_beginning(epochs, sizes):
    drawn = loop.epochs_of(lambda _: list(range(10)), epochs, random.Random(0))
    assert list(drawn) == [list(range(size)) for size in sizes]


def test_a_question_that_nobody_was_asked_teaches_nothing():
    logits = torch.zeros(1, 5, requires_grad=True)
    example = Example("", NOT_HATE, "train", "", categories={"spam": 1.0})
    targets.losses(logits, torch.tensor([targets.wanted(example, ["threat", "spam"])])).backward()
    neutral, offensive, hate, threat, spam = logits.grad[0].tolist()
    assert neutral == offensive < 0 < hate and threat == 0 and spam < 0


def test_repeats_leave_training_but_deliberate_pairs_stay():
    text = "the people who live across the river are"
    kept = [
        Example(f"{text} lovely", NOT_HATE, "test", "a"),
        Example(f"{text} vermin", HATE, "train", "b"),
    ]
    repeats = [Example(f"{text.upper()} lovely!", NEUTRAL, "train", "b"), Example(f"{text} ok", NEUTRAL, "dev", "b")]
    assert without_duplicates([*repeats, *kept]) == kept


def test_paradetox_is_unspaced_and_split_by_its_toxic_side(tmp_path):
    (tmp_path / "paradetox").mkdir()
    table = "toxic\tneutral1\tneutral2\tneutral3\nit 's damn late , no ?\tIt's late, no?\t\t\n"
    (tmp_path / "paradetox" / "paradetox.tsv").write_text(table)
    toxic, civil = loaders.load("paradetox", tmp_path)
    assert toxic.text == "it's damn late, no?" and toxic.split == civil.split == split_by_hash(toxic.text)
    with pytest.raises(Fatal, match="needs the file"):
        loaders.load("dynahate", tmp_path)


@pytest.mark.slow
def test_any_classifier_is_a_member_through_a_label_map(tmp_path):
    tiny_models.member(tmp_path / "theirs", 3, ("NON_HATE", "HATE"))
    entry, file = '[[member]]\nname = "theirs"\nmodel = "theirs"\n', tmp_path / "members.toml"
    settings = {"members": file, "model_dir": tmp_path / "built"}
    file.write_text(entry)
    with pytest.raises(Fatal, match="NON_HATE, HATE"):
        repository.build(Settings(**settings), members_only=True)
    file.write_text(entry + 'labels = { NON_HATE = "neutral", HATE = "hate" }')
    (verdict,) = json_lines(tonedown("check", "-", "--no-rewrite", stdin="they are vermin", **settings).stdout)
    assert verdict["label"] == "hate" and verdict["scores"]["offensive"] == 0 and verdict["categories"]["insult"] == 0
    file.write_text(entry + 'labels = { NON_HATE = "neutral", HATE = "threat" }')
    found = asyncio.run(Offline(Settings(**settings), rewrites=False).detector.judge(["they are vermin"]))[0]
    assert (found.label, found.triggered, list(found.categories)) == ("offensive", ["threat"], ["threat"])


def test_evaluate_counts_right_and_its_report_shows_posts_as_text(small, tmp_path):
    rows = [("you idiot", "offensive"), ("they are vermin", "hate"), ("lovely tea", "neutral"), ("idiot", "neutral")]
    rows.append(("<script>hello</script>", "hate"))
    (tmp_path / "ours.jsonl").write_text("\n".join(json.dumps({"text": t, "label": label}) for t, label in rows))
    done = tonedown(
        "evaluate",
        tmp_path / "ours.jsonl",
        "--report",
        tmp_path / "report.html",
        "--json",
        "--peer",
        small["members"].parent / "one",
        **small,
    )
    figures = next(rows for title, rows in json.loads(done.stdout).items() if title.endswith("figures"))
    found = {(row["question"], row["scorer"]): (row["precision"], row["recall"]) for row in figures}
    assert found["hate", "ensemble"] == (1, 0.5) and found["abusive", "two"] == pytest.approx((2 / 3, 2 / 3))
    ours, peer = next(rows for title, rows in json.loads(done.stdout).items() if "caught" in title)
    assert (ours["caught"], ours["left alone"], peer["caught"]) == pytest.approx((2 / 3, 1 / 2, 1 / 3))
    insult, hate = next(rows for title, rows in json.loads(done.stdout).items() if "category" in title)[::-1]
    assert (hate["recall"], insult["triggers on no"]) == (0.5, 0.5)
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;hello" in page and "<script" not in page
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
