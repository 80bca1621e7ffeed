"""Categories, quotations and the policy, on a member that gives the score which a text names, such as "threat 90"."""

import re

import pytest
from harness.scripted import answer

from tonedown.config.policy import Policy, Thresholds
from tonedown.contract.categories import CATEGORIES
from tonedown.detect.detector import Detector
from tonedown.detect.ensemble import Ensemble
from tonedown.detect.rules import Rules
from tonedown.english import ENGLISH

FILLER = "The beans are doing well this year. " * 30
GERMAN = "Das ist ein wirklich schöner Garten, vielen Dank."
SWEARING = {"categories": {"profanity": {"action": "allow"}}}
LOOSE = {"thresholds": {"hate": 0.9, "offensive": 0.95}}


class Members:
    """The softmax follows "rude" and "bigoted". The member `old` has the softmax alone."""

    def __init__(self, names):
        self.versions = {f"member-{number}-{name}": number for number, name in enumerate(names)}
        self.languages = {}

    async def run(self, model, texts):
        found = [{name: int(n) / 100 for name, n in re.findall(r"(\w+) (\d+)", text.lower())} for text in texts]
        rows = [(named.get("rude", 0), named.get("bigoted", 0)) for named in found]
        heads = [{name: named.get(name.removeprefix("self_"), 0.0) for name in CATEGORIES} for named in found]
        return [answer(*row, None if model.endswith("old") else more) for row, more in zip(rows, heads, strict=True)]


async def judge(text, rules=None, members=("new",), cascade=None):
    policy = Policy.model_validate({"review_band": 0.1} | (rules or {}))
    return (await Detector(Ensemble(Members(members), ENGLISH, cascade), Rules(policy, ENGLISH)).judge([text]))[0]


def near(name):
    return f"{name} {round(100 * CATEGORIES[name].threshold) - 5}"


@pytest.mark.parametrize(
    ("text", "rules", "decision", "triggered", "reasons"),
    [
        ("threat 99", {}, "flag", ["threat"], ["offensive"]),
        ("threat 99 rude 99", {"flag": ["hate"]}, "flag", ["threat"], ["offensive"]),
        ("insult 99 rude 99", {"flag": ["hate"]}, "allow", ["insult"], ["offensive"]),
        (
            "insult 99",
            {"flag": [], "categories": {"insult": {"action": "review"}}},
            "review",
            ["insult"],
            ["offensive"],
        ),
        ("hate 99", {}, "flag", ["hate"], ["hate"]),
        ("bigoted 99", {}, "flag", ["hate"], ["hate"]),
        ("rude 99 spam 99", {}, "flag", ["insult", "spam"], ["offensive"]),
        ("profanity 99 rude 99", SWEARING, "allow", ["profanity"], ["offensive"]),
        ("profanity 99 insult 99 rude 99", SWEARING, "flag", ["insult", "profanity"], ["offensive"]),
        ("sexual 99", {}, "review", ["sexual"], ["offensive"]),
        ("harm 99", {}, "review", ["self_harm"], ["borderline"]),
        ("harm 99 profanity 99 rude 99", {}, "review", ["profanity", "self_harm"], ["offensive", "borderline"]),
        ("harm 99 threat 99", {}, "flag", ["threat", "self_harm"], ["offensive"]),
        ("spam 99", {}, "allow", ["spam"], []),
        ("spam 99", {"categories": {"spam": {"action": "flag"}}}, "flag", ["spam"], ["offensive"]),
        (near("threat"), {}, "review", [], ["borderline"]),
        (near("sexual"), {}, "allow", [], []),
        (near("profanity"), SWEARING, "allow", [], []),
        ("insult 90 rude 70", LOOSE, "allow", [], []),
        ("insult 90 rude 90", LOOSE, "review", [], ["borderline"]),
        ("hate 60 bigoted 50 rude 49", LOOSE | {"flag": ["hate"]}, "allow", ["insult"], ["offensive"]),
        ("insult 90", {"thresholds": {}}, "flag", ["insult"], ["offensive"]),
        ("hate 90", {"thresholds": Thresholds().model_dump()}, "flag", ["hate"], ["hate"]),
        ("insult 90", {"thresholds": {"hate": 0.9, "offensive": 0.3}}, "flag", ["insult"], ["offensive"]),
        ("hate 90", {"thresholds": {"offensive": 0.95}}, "flag", ["hate"], ["hate"]),
        ("threat 90 rude 70", LOOSE, "flag", ["threat"], ["offensive"]),
        ("insult 30", LOOSE | {"categories": {"insult": {"threshold": 0.2}}}, "flag", ["insult"], ["offensive"]),
        ("hate 80 bigoted 80", {"categories": {"hate": {"threshold": 0.99}}, "flag": ["hate"]}, "allow", [], ["hate"]),
        ("profanity 80 rude 80", {"categories": {"profanity": {"threshold": 0.99}}}, "allow", [], ["offensive"]),
    ],
)
async def test_policy_decides_by_category(text, rules, decision, triggered, reasons):
    found = await judge(text, rules)
    assert (found.decision, found.triggered, found.reasons) == (decision, triggered, reasons)


@pytest.mark.parametrize(
    ("text", "rules", "rule", "fired", "capped_by"),
    [
        ("tea", {}, None, [], None),
        ("spam 99", {}, None, ["spam"], None),
        ("sexual 99 insult 80 threat 90", {}, "threat", ["threat", "insult", "sexual"], None),
        (f"{near('threat')} sexual 38", {}, "sexual", ["sexual", "review_band"], None),
        (near("threat"), {}, "review_band", ["review_band"], None),
        ("insult 99 florp", {"block": ["florp"]}, "block", ["block", "insult"], None),
        ("harm 99 profanity 99", {}, "profanity", ["profanity", "self_harm"], "self_harm"),
        ("harm 90 profanity 99 threat 80", {}, "threat", ["profanity", "threat", "self_harm"], None),
        ("> insult 99\n\nPlease stop.", {}, "insult", ["insult"], "quoted"),
        ("> insult 99\n\nPlease stop.", {"quoted": "flag"}, "insult", ["insult"], None),
        ("> insult 99 florp\n\nPlease stop.", {"block": ["florp"]}, "block", ["block", "insult"], None),
        (GERMAN, {}, "unsupported_language", ["unsupported_language"], None),
        (f"{GERMAN} sexual 99", {"unsupported_language": "flag"}, "sexual", ["unsupported_language", "sexual"], None),
    ],
)
async def test_assessment_names_the_rule_that_decided_and_all_that_fired(text, rules, rule, fired, capped_by):
    found = await judge(text, rules)
    assert (found.rule, [one["name"] for one in found.fired], found.capped_by) == (rule, fired, capped_by)


async def test_fired_rule_holds_its_score_and_its_threshold_where_it_has_them():
    assert (await judge("insult 94 bigoted 60 florp", {"block": ["florp"], "review_band": 0})).fired == [
        {"name": "block", "action": "flag", "score": None, "threshold": None},
        {"name": "insult", "action": "flag", "score": 0.94, "threshold": CATEGORIES["insult"].threshold},
        {"name": "hate", "action": "flag", "score": 0.6, "threshold": Thresholds().hate, "signal": "hate_label"},
    ]


async def test_category_is_the_mean_over_the_members_that_know_it():
    found = await judge("rude 40 insult 80 threat 90", members=("new", "old"))
    assert (found.categories["insult"], found.categories["threat"]) == (0.6, 0.9)
    assert (await judge("rude 40 bigoted 10", members=["old"])).categories == {"hate": 0.1, "insult": 0.4}


async def test_long_post_takes_each_categorys_highest_window():
    found = await judge(f"threat 20 spam 70. {FILLER} threat 90 spam 10.")
    assert (found.categories["threat"], found.categories["spam"]) == (0.9, 0.7)


@pytest.mark.parametrize("member", ["new", "old"])
async def test_allowed_swearing_cancels_no_other_windows_review(member):
    rules = {"flag": ["hate"], "thresholds": {"hate": 0.4}}
    assert (await judge(f"rude 99 profanity 99. {FILLER} bigoted 35.", rules, [member])).decision == "review"


async def test_cascade_asks_on_where_any_category_stirs():
    for text in ("harm 40", "harm 4", "spam 3", "insult 11"):
        assert list((await judge(text, members="ab", cascade=0.9)).members) == ["a", "b"]
    for text in ("harm 1", "insult 9"):
        assert list((await judge(text, members="ab", cascade=0.9)).members) == ["a"]


@pytest.mark.parametrize(
    ("text", "rules", "decision", "quoted"),
    [
        ("> insult 99\n\nPlease stop.", {}, "review", True),
        ('He wrote "insult 99" to me.', {}, "review", True),
        ("> insult 99", {}, "review", True),
        ("> insult 99\n\nPlease stop.", {"quoted": "allow"}, "allow", True),
        ("> insult 99\n\nPlease stop.", {"quoted": "flag"}, "flag", True),
        ("> insult 99\n\nPlease stop.", {"markup": "plain"}, "flag", False),
        ("> insult 99\n\nWell, threat 99.", {}, "flag", False),
        (f"> insult 99\n\nWell, {near('threat')}.", {"quoted": "allow"}, "review", True),
        ('"insult 99"', {}, "flag", False),
        ("Hello.\n\n    insult 99", {}, "flag", False),
        ("> insult 99 florp\n\nPlease stop.", {"block": ["florp"]}, "flag", True),
    ],
)
async def test_quoting_caps_the_decision_and_nothing_else(text, rules, decision, quoted):
    found = await judge(text, rules)
    assert (found.decision, found.quoted) == (decision, quoted) and "insult" in found.triggered


@pytest.mark.parametrize("text", ["hi @florp", "fl<b>or</b>p", "<b class='florp'></b>", "see `florp` here"])
async def test_block_term_flags_anywhere(text):
    found = await judge(text, {"block": ["florp"]})
    assert (found.decision, found.reasons) == ("flag", ["blocklist"])


def test_policy_version_follows_every_rule():
    rules = [{}, SWEARING, {"markup": "html"}, {"quoted": "allow"}, LOOSE]
    rules.append({"categories": {"spam": {"threshold": CATEGORIES["spam"].threshold}}})
    assert len({Policy.model_validate(rule).version for rule in rules}) == len(rules)
    assert Policy.model_validate({"thresholds": {}}).version == Policy().version
