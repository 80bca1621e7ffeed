"""What the commands that look back count, without a broker."""

import itertools
from datetime import UTC, datetime

import orjson
import pytest
from harness.scripted import Scripted, answer, moderated
from hypothesis import given
from hypothesis import strategies as st

from tonedown.app.history import corrections, explain, report
from tonedown.app.history.plots import plots
from tonedown.app.policy import simulate
from tonedown.config.policy import Policy
from tonedown.config.settings import Settings
from tonedown.contract.errors import Fatal
from tonedown.detect.rules import Rules
from tonedown.english import ENGLISH
from tonedown.formats.files import Row
from tonedown.history.released import upgraded
from tonedown.history.select import Selection, moment
from tonedown.pipeline.moderate import Pipeline

OFFSETS = itertools.count()
LATER = 10**13  # milliseconds


def rules(**keys):
    return Rules(Policy(**keys), ENGLISH)


def verdict(name, decision, day=1, written=0, **more):
    """As the first release wrote it."""
    offset, scores = next(OFFSETS), {"neutral": 0.1, "offensive": 0.9, "hate": 0.0}
    source = {"topic": "posts", "partition": 0, "offset": offset, "timestamp": written}
    stamp = {"model": "m", "policy": "p", "moderated_at": f"2026-12-0{day}T10:00:00.000Z", "source": source}
    found = {"decision": decision, "label": "offensive", "scores": scores, "reasons": []}
    return upgraded({"id": name, "verdict_id": f"v{name}"} | stamp | found | more)


def test_times_are_read_as_people_give_them():
    assert moment("2026-12-01") == moment("2026-12-01T02:00+02:00") == datetime(2026, 12, 1, tzinfo=UTC)
    assert round((moment("12H") - moment("1d")).total_seconds()) == 12 * 3600
    with pytest.raises(ValueError, match="such as 7d"):
        moment("last week")
    period = Selection(moment("2026-12-02T10:00"), moment("2026-12-03T10:00"))
    assert [period.takes(verdict("a", "flag", day)) for day in (1, 2, 3)] == [False, True, False]


async def test_ruling_on_a_verdict_holds_for_a_later_record_of_the_same_text(topics):
    post = {"post": {"id": "a", "text": "two tickets, pay first"}}
    verdicts = [verdict("a", "review", 1, 10, **post), verdict("a", "review", 2, 20, verdict_id="again", **post)]
    topics(verdicts, [(15, {"verdict_id": "va", "decision": "allow"})])
    assert (await report.build(Settings(), Selection()))["review queue"][0]["waiting"] == 0


async def test_feedback_counts_for_the_verdict_that_it_is_about(topics):
    verdicts = [verdict("a", "flag"), verdict("b", "flag"), verdict("c", "review", 5), verdict("d", "review", 5)]
    said = [{"id": "a"}, {"id": "c"}, {"id": "b", "verdict_id": "an earlier one"}]
    feedback = [(LATER, about | {"decision": "allow"}) for about in said]
    rewrites = [{"source": one["source"], "reason": None} for one in (verdicts[1], verdict("of another week", "flag"))]
    topics(verdicts, [*feedback, (LATER, {"verdict_id": "vb", "rewrite": "accepted"})], rewrites)
    tables = await report.build(Settings(), Selection())
    assert tables["flags"] == [{"ruled on": 1, "overturned": 1, "share": 1.0}]
    assert tables["review queue"] == [{"sent": 2, "ruled on": 1, "waiting": 1}]
    assert (tables["suggestions"][0]["made"], tables["suggestions"][0]["accepted"]) == (1, 1)
    assert [(row["period"], row["flag"]) for row in tables["over time"]] == [("2026-12-01", 2), ("2026-12-05", 0)]


@pytest.mark.parametrize(
    ("feedback", "taught", "ambiguous"),
    [
        ([(15, {})], {"kind": "allow"}, False),
        ([(25, {})], {}, True),
        ([(5, {})], {}, False),
        ([(25, {"verdict_id": "first"})], {"kind": "allow"}, False),
        ([(25, {"text": "hateful"})], {"hateful": "allow"}, False),
        ([(15, {}), (25, {"verdict_id": "edit", "decision": "flag"})], {"kind": "allow", "hateful": "flag"}, False),
        ([(30, {"text": "kind", "decision": "flag"}), (15, {})], {"kind": "flag"}, False),
    ],
)
async def test_ruling_belongs_to_one_version_of_a_post(topics, feedback, taught, ambiguous):
    versions = [("first", "kind", 10), ("same text", "kind", 12), ("edit", "hateful", 20)]
    verdicts = [verdict("p", "review", 1, time, verdict_id=name, post={"text": text}) for name, text, time in versions]
    topics(verdicts, [(time, {"id": "p", "decision": "allow"} | fields) for time, fields in feedback])
    rows, left_out = await corrections.labelled(Settings())
    assert {row["text"]: row["decision"] for row in rows} == taught
    assert any("ambiguous" in line and line.endswith(": p") for line in left_out) == ambiguous
    tables = await report.build(Settings(), Selection())
    assert tables["review queue"][0]["ruled on"] == 2 * ("kind" in taught) + ("hateful" in taught)
    assert tables["ambiguous feedback"] == [{"id": "p", "messages": 1}] * ambiguous
    assert not (await report.build(Settings(), Selection(channel="another")))["ambiguous feedback"]
    shown = (await explain.explain(Settings(), rules(), "p", None, None))["feedback"]
    assert [row["said"] for row in shown if not row["warning"]] == [
        taught[text] for text in taught if text == "hateful"
    ]
    assert len(shown) == ("hateful" in taught) + ambiguous


async def test_record_with_verdicts_from_two_models_counts_once(topics):
    first = verdict("p", "flag")
    both = [first, first | {"verdict_id": "again", "model": "newer"}]
    topics(both, [(LATER, {"verdict_id": "again", "decision": "allow"})], [one | {"reason": None} for one in both])
    tables = await report.build(Settings(), Selection())
    assert (tables["summary"][0]["posts"], tables["suggestions"][0]["made"], tables["flags"][0]["ruled on"]) == (
        1,
        1,
        1,
    )
    tried = await simulate.changes(Settings(), rules(), rules(flag=[]), Selection(), 0)
    assert tried["summary"] == [{"verdicts": 1, "would change": 1}]


def test_channel_is_one_in_any_case_and_the_report_names_those_that_the_policy_lacks():
    verdicts = [verdict(str(n), "flag", channel=name) for n, name in enumerate(["teen", "Teen", "teens", None])]
    assert [Selection(channel="TEEN").takes(one) for one in verdicts] == [True, True, False, False]
    counted = report.Report(rules(channels={"teen": {}}), Selection())
    counted.add_verdicts(verdicts)
    tables = counted.tables(None, report.Waiting())
    assert [(row["channel"], row["posts"]) for row in tables["by channel"]] == [("teen", 2), ("-", 1), ("teens", 1)]
    assert tables["channels that the policy does not name"] == [{"channel": "teens", "posts": 1}]


async def test_explain_shows_a_posts_latest_version_whenever_that_was_judged(topics):
    def version(name, day, partition, offset, timestamp):
        source = {"topic": "posts", "partition": partition, "offset": offset, "timestamp": timestamp}
        return verdict("p", "review", day, verdict_id=name, source=source)

    topics([version("edit", 1, 0, 8, 50), version("long", 3, 0, 7, 60), version("elsewhere", 4, 1, 90, 40)])
    tables = await explain.explain(Settings(), rules(), "p", None, None)
    assert {"what": "verdict_id", "is": "edit"} in tables["post"]
    assert [row["verdict_id"] for row in tables["earlier verdicts"]] == ["elsewhere", "long"]


async def test_explain_shows_the_rule_that_decided_then_whatever_the_policy_is_now(topics):
    made, _ = await moderated(Pipeline(Settings()), b'{"id": "p", "text": "a menace"}')
    topics([orjson.loads(orjson.dumps(made))])
    lax = rules(categories={"threat": {"action": "allow", "threshold": 1}}, block=["menace"])
    tables = await explain.explain(Settings(), lax, "p", None, None)
    assert {"what": "rule", "is": "threat"} in tables["post"] and not tables["words"]
    known = [(row["of"], row["threshold"], row["action"]) for row in tables["scores"] if row["threshold"]]
    assert known == [("threat", made["fired"][0]["threshold"], "flag")] != [("threat", 1, "allow")]


class Numbered(Scripted):
    """A window with "score 30 10" is 30% offensive and 10% hate."""

    async def run(self, model, texts):
        numbers = [[int(word) / 100 for word in text.split() if word.isdigit()] or [0, 0] for text in texts]
        return [answer(*pair[:2], {"insult": pair[0] / 2}) for pair in numbers]


PARTS = st.lists(
    st.tuples(st.sampled_from(["", "> "]), st.integers(0, 55), st.integers(30, 45)), min_size=1, max_size=3
)
POLICIES = st.sampled_from([{}, {"flag": ["hate"]}, {"flag": ["offensive"], "quoted": "allow"}])


@given(PARTS, POLICIES)
async def test_unchanged_policy_changes_no_verdict_of_a_long_or_quoting_post(parts, keys):
    pipeline, filler = Pipeline(Settings(input_format="text")), "The beans are doing well this year. " * 12
    pipeline.policy_file.rules = rules(**keys)
    text = "\n\n".join(f"{mark}{filler}score {offensive} {hate} here. {filler}" for mark, offensive, hate in parts)
    (result,) = await pipeline.verdicts([Row(1, 0, text.encode())], Numbered())
    again = simulate.decide_again(orjson.loads(orjson.dumps(result.verdict)), pipeline.rules)
    assert all(getattr(again, name) == result.verdict[name] for name in ("decision", "rule", "fired", "capped_by"))
    assert again.rule or again.decision == "allow"


def test_verdict_of_an_earlier_release_is_decided_again_with_its_terms_and_its_cap():
    stored_as = [verdict("a", "flag", **more) for more in ({}, {"reasons": ["blocklist"]}, {"quoted": True})]
    assert [one["rule"] for one in stored_as] == ["insult", "block", "insult"]
    assert [simulate.decide_again(one, rules(flag=[])).decision for one in stored_as] == [
        "allow",
        "flag",
        "allow",
    ]
    both = {"triggered": ["insult", "sexual"], "categories": {"insult": 0.6, "sexual": 0.9}}
    assert [verdict("a", decision, **both)["rule"] for decision in ("flag", "review")] == ["insult", "sexual"]
    assert simulate.decide_again(stored_as[2], rules()).decision == "review"


def test_feedback_is_read_from_a_table_as_people_save_it(tmp_path):
    lines = [
        "Week 49",
        "ID;Decision;Categories;Rewrite",
        '7;Flag;"Threat, self-harm";',
        ";;;",
        "8;;none;",
        "9;;;Edited",
    ]
    (tmp_path / "said.csv").write_text("\r\n".join(lines), encoding="utf-8-sig")
    assert [given.model_dump(exclude_none=True) for given in corrections.read(tmp_path / "said.csv")] == [
        {"id": "7", "decision": "flag", "categories": ["threat", "self_harm"]},
        {"id": "8", "categories": []},
        {"id": "9", "rewrite": "edited"},
    ]
    (tmp_path / "said.csv").write_text("id,decision\n7,remove")
    with pytest.raises(Fatal, match="line 2: decision: Input should be 'allow'"):
        list(corrections.read(tmp_path / "said.csv"))


async def test_report_ranks_authors_by_their_standing_flags(topics):
    by = {"ann": ["flag", "flag", "review"], "bo": ["flag", "flag", "flag"], "cy": ["allow"], None: ["flag"]}
    verdicts = [verdict(f"{name}{n}", one, author=name) for name, own in by.items() for n, one in enumerate(own)]
    topics(verdicts, [(LATER, {"id": name, "decision": "allow"}) for name in ("bo0", "bo1")])
    assert (await report.build(Settings(), Selection()))["top authors"] == [
        {"author": "ann", "flag": 2, "overturned": 0, "review": 1},
        {"author": "bo", "flag": 3, "overturned": 2, "review": 0},
    ]


async def test_headline_compares_with_the_period_before_and_counts_misses_and_waits(topics):
    day = int(moment("2026-12-04").timestamp() * 1000)
    decisions = {"missed": "allow", "fine": "allow", "ruled": "review", "waits": "review", "edited": "review"}
    verdicts = [verdict(name, decision, 4, day + n) for n, (name, decision) in enumerate(decisions.items())]
    verdicts += [verdict("edited", "allow", 4, day + 9, verdict_id="later"), verdict("before", "flag", 2)]
    rulings = {"missed": "flag", "ruled": "allow", "before": "allow"}
    topics(verdicts, [(day + 1_800_000, {"id": name, "decision": said}) for name, said in rulings.items()])
    tables = await report.build(Settings(), Selection(moment("2026-12-03"), moment("2026-12-05")))
    headline = {row.pop("figure"): [*row.values()] for row in tables["headline"]}
    assert headline["posts"] == [6, 1, "+5"] and headline["flags overturned"] == [0, 1, "-1"]
    assert headline["misses: allowed, then removed"][0] == headline["reviews still waiting"][0] == 1
    assert headline["minutes to a ruling, median"] == [30, None, None] and tables["oldest waiting"][0]["id"] == "waits"
    for figure in plots(tables).values():
        start, end = figure.axes[0].get_xlim()
        assert round(24 * (end - start)) == 1  # the one hour that has posts


async def test_undone_and_advisory_feedback_do_not_replace_a_ruling(topics):
    said = [
        {"decision": "flag", "ruling_id": "r1"},
        {"decision": "allow", "ruling_id": "r2"},
        {"decision": "flag", "undoes": "r2"},
        {"decision": "allow", "advisory": True},
        {"decision": "allow", "advisory": True, "undoes": "r1"},
    ]
    topics(
        [verdict("p", "review", post={"text": "hm"})], [(LATER + n, {"id": "p"} | one) for n, one in enumerate(said)]
    )
    assert [matched.feedback.ruling_id for matched in (await corrections.matches(Settings())).rulings] == ["r1"]
