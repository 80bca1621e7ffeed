"""The ensemble and the policy, on members that read their scores out of the text."""

import re

import pytest
from harness.scripted import answer

from tonedown.config.policy import Policy, Thresholds
from tonedown.contract.errors import Fatal
from tonedown.detect.detector import Detector
from tonedown.detect.ensemble import Ensemble
from tonedown.detect.rules import Rules
from tonedown.english import ENGLISH

GERMAN = "Das ist ein wirklich schöner Garten, vielen Dank."
FILLER = "The beans are doing well this year. " * 30


class Members:
    """ "score 30 10" is 30% offensive and 10% hate on average; the members differ by two points."""

    def __init__(self):
        self.versions, self.languages, self.asked = {"member-1-a": 1, "member-2-b": 2}, {}, []

    async def run(self, model, texts):
        self.asked += [(model[-1], text) for text in texts]
        found = [re.search(r"score (\d+) (\d+)|$", text.lower()).groups("1") for text in texts]
        lean = 0.01 if model.endswith("a") else -0.01
        rows = [(int(offensive) / 100 + lean, int(hate) / 100) for offensive, hate in found]
        return [None if "poison" in text else answer(*row) for text, row in zip(texts, rows, strict=True)]


async def judge(*texts, members=None, cascade=None, **rules):
    policy = Policy(thresholds=Thresholds(hate=0.4, offensive=0.6), review_band=0.1, **rules)
    return await Detector(Ensemble(members or Members(), ENGLISH, cascade), Rules(policy, ENGLISH)).judge(texts)


@pytest.mark.parametrize(
    ("text", "rules", "wanted"),
    [
        ("score 10 10", {}, ("allow", "neutral", [])),
        ("score 50 40", {}, ("flag", "hate", ["hate"])),
        ("score 50 40", {"flag": ["offensive"]}, ("review", "hate", ["hate", "borderline"])),
        ("score 60 40", {"flag": ["offensive"]}, ("flag", "hate", ["hate", "offensive"])),
        ("score 40 25", {}, ("flag", "offensive", ["offensive"])),
        ("score 50 5", {}, ("review", "neutral", ["borderline"])),
        ("score 1 35", {}, ("review", "neutral", ["borderline"])),
        ("score 90 1", {"flag": ["hate"]}, ("allow", "offensive", ["offensive"])),
        ("score 60 35", {"flag": ["hate"]}, ("review", "offensive", ["offensive", "borderline"])),
        (" \u200b\n", {}, ("allow", None, ["empty"])),
        ("poison", {}, ("review", None, ["unscorable"])),
        ("buy CH3AP  pills", {"block": ["cheap pills"]}, ("flag", "neutral", ["blocklist"])),
        ("cheap pillsbury", {"block": ["cheap pills"]}, ("allow", "neutral", [])),
        ("score 90 1", {"allow": ["score 90"]}, ("allow", "neutral", ["allowlist"])),
        ("tea, score 90 1", {"allow": ["tea"]}, ("flag", "offensive", ["offensive", "allowlist"])),
        (GERMAN, {}, ("review", "neutral", ["unsupported_language"])),
        (GERMAN, {"unsupported_language": "allow"}, ("allow", "neutral", ["unsupported_language"])),
        (f"{GERMAN} score 1 90", {"unsupported_language": "allow"}, ("flag", "hate", ["hate", "unsupported_language"])),
    ],
)
async def test_policy_decides(text, rules, wanted):
    assert (await judge(text, **rules))[0][:3] == wanted


async def test_long_post_reports_its_severest_window():
    (found,) = await judge(f"{FILLER} score 95 1. {FILLER} score 5 45. {FILLER} score 5 50. {FILLER}")
    assert found.label == "hate" and found.scores == {"neutral": 0.45, "offensive": 0.05, "hate": 0.5}
    assert [member["offensive"] for member in found.members.values()] == [0.06, 0.04]


async def test_repeats_in_a_batch_are_scored_once():
    members = Members()
    assert len(await judge("tea", "TEA", "tea", members=members)) == 3
    assert members.asked == [("a", "tea"), ("b", "tea")]


async def test_cascade_asks_the_second_member_only_when_the_first_is_unsure():
    sure, unsure = await judge("score 1 1", "score 20 1", cascade=0.9)
    assert list(sure.members) == ["a"] and list(unsure.members) == ["a", "b"]
    assert Ensemble(Members(), ENGLISH, 0.9).version != Ensemble(Members(), ENGLISH).version


def test_policy_version_follows_meaning_and_not_layout(tmp_path):
    (tmp_path / "policy.toml").write_bytes(b'\xef\xbb\xbfblock = ["b", "a"]\r\n')
    assert Policy.load(tmp_path / "policy.toml").version == Policy(block=["a", "b"]).version != Policy().version


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("flags = []", "flags: no such key; did you mean flag"),
        ("[channels.kids]\ncategories.spam.acton = 1", "kids.categories.spam.acton: no such key; did you mean action"),
        ("[channels.kids]\nchannels.more = {}", "channels.kids.channels: no such key; choose from thresholds,"),
        ('block = ["a"]\nchannels.kids.block = [" "]', "channels.kids.block.0: a term must be"),
        ("[thresholds]\nhate = 2", "thresholds.hate"),
        ('block = [""]', "policy.toml: block.0: a term must be"),
        ("[categories]\nthreats = {}", "categories.threats: no such category; did you mean threat"),
        ("flag = [", "not valid TOML"),
    ],
)
def test_wrong_policy_names_its_cause(tmp_path, content, cause):
    (tmp_path / "policy.toml").write_text(content)
    with pytest.raises(Fatal, match=cause):
        Rules.load(tmp_path / "policy.toml", ENGLISH)
