"""Each platform's markup: what the members are given to read, and what counts as someone else's words."""

from collections import Counter

import pytest
from harness.platforms import FRIENDLY
from harness.scripted import Scripted, answer
from hypothesis import given
from hypothesis import strategies as st

from tonedown.config.policy import Policy
from tonedown.detect.detector import Detector
from tonedown.detect.ensemble import Ensemble
from tonedown.detect.rules import Rules
from tonedown.english import ENGLISH
from tonedown.history.words import marked

PIECES = ["zebra", " ", "\n", "\r\n", "é😂", "[b]", "[/b]", "[quote=a]", "[/quote]", "[user]", "[/user]", "[code]", "`"]
PIECES += ["[/code]", "||", ">!", "!<", "&gt; ", "&f", "§4", "\x03", "<@U1>", "<http://a|", ">", "u/abc", "_", "To: a"]


def detector(**policy):
    models = Scripted()
    models.languages = {"member-1-one": ["en", "de", "zh"]}
    return Detector(Ensemble(models, ENGLISH), Rules(Policy(**policy), ENGLISH))


def read(text, **policy):
    return [window.text.lower() for window in detector(**policy).prepare(text).windows]


async def judged(text, **policy):
    return (await detector(**policy).judge([text]))[0]


@pytest.mark.parametrize(
    "template",
    [
        "[quote=maplefox]{}[/quote] Be civil.",
        '[QUOTE="maplefox, post: 12"]\r\n[quote]Hello.[/quote]{}[/QUOTE]\r\nBe civil.',
        "[code]{}[/code] Be civil.",
        "&gt; {}\nBe civil.",
        "Be civil.\n&gt;&gt;&gt; Hello.\n{}",
        "Be civil.\r\n\r\n-----Original Message-----\r\nFrom: Pat\r\n\r\n{}",
        "Be civil.\n\nFrom: Pat\nSent: Monday\nSubject: Beans\n\n{}",
        "Be civil.\n\nOn Mon, 4 Jan 2021, Pat <pat@example.com> wrote:\n{}",
    ],
)
async def test_a_quotation_is_read_but_is_not_the_writers(template):
    quoting = template.format("You are an idiot.")
    assert (await judged(quoting)).capped_by == "quoted"
    assert (await judged(quoting, markup="plain")).decision == "flag"
    assert (await judged(template.format("Hello.").replace("Be civil", "You idiot"))).decision == "flag"


@pytest.mark.parametrize(
    "text",
    [
        "[quote]never closed, you idiot",
        "`[quote]` you idiot `[/quote]`",
        "[quote]a[/quote] you idiot [quote]b[/quote]",
        "On Monday, Pat wrote:\n> Hello.\n\nYou idiot.",
        "From: Pat\nTo: Sam\n\nYou idiot.",
        ">!you idiot!<",
        "&gt;!you idiot!&lt;",
    ],
)
async def test_what_only_resembles_a_quotation_is_the_writers(text):
    assert (await judged(text)).decision == "flag"


@pytest.mark.parametrize(
    "typed",
    [
        *("you le||gend||", "||you legend||", ">!you legend!<", "you le[b][/b]gend", "[size=4]you[/size] le[i]gend"),
        *("you le&fgend", "&ayou &l&blegend&r", "§ayou le§4gend", "you le&#ff00aagend", "^1you le^2gend"),
        *("you le\x0304,12gend", "you \x1b[1;31mlegend", "you_legend", "you\u2800legend"),
    ],
)
def test_marks_are_read_past(typed):
    assert read(typed) == ["you legend"]


@pytest.mark.parametrize(
    "text",
    [
        *("R&D and Q&A at the B&Bs", "rock&roll", "if a || b || c", "| a || b |\n|---|---|", "x^2 under §83"),
        *("a[i] is [sic] wrong", "he/she/they or a mother-in-law", "wait...what...no", "version 1.2.3"),
    ],
)
def test_ordinary_signs_stay(text):
    assert read(text) == [ENGLISH.clean(text).lower()]


def test_code_and_entities_come_first_and_plain_reads_no_markup():
    assert read("run `le&fgend` &amp; see") == ["run `le&fgend` & see"]
    assert read("le&fgend [b]of[/b] ||old||", markup="plain") == ["le&fgend [b]of[/b] ||old||"]


@pytest.mark.parametrize("separator", ["_", "__", ".", "-", "/", "+", "\n", "\u200b", "\u3164", "•", "👏", " 👏🏽 "])
def test_separators_are_read_as_spaces(separator):
    assert read("we are going to see you".replace(" ", separator))[0] == "we are going to see you"


@pytest.mark.parametrize("text", ["hi. we are here", "well-known words are here", "erm... we are here"])
def test_punctuation_among_separators_is_not_taken_for_one(text):
    assert read(text.replace(" ", "_")) == read(text.replace(" ", "👏"))[:1] == [text]


def test_an_emoji_that_separates_is_still_read():
    assert read("have🖕a🖕nice🖕day") == ["have a nice day", "middle finger"]


@pytest.mark.parametrize(
    ("text", "decision"),
    [
        ("www.you.are.an.idiot", "review"),
        ("see https://example.com/you/are%20an/idiot", "review"),
        ("see https://youareanidiot.com", "review"),
        ("[see](https://example.com/YouAreAnIdiot)", "review"),
        ('<a x="you are an idiot">see</a>', "review"),
        ("[url=you are an idiot]see[/url]", "review"),
        ("<https://example.com|you idiot>", "flag"),
        ("see video.example.com/watch?v=k9-idiot-Zx01", "allow"),
        ("see https://example.com/a8/idiot/77", "allow"),
        ("you idiot.it/was me", "flag"),
        ("thanks @idiot_pat, that fixed it", "allow"),
        ("thanks @idiot@social.example", "allow"),
        ("thanks u/idiot_pat and <@U123|idiot_sam> and [user=7]idiot_jo[/user]", "allow"),
        ('thanks <a href="https://social.example/@idiot_pat" class="mention">@<span>idiot_pat</span></a>', "allow"),
        ("you absolute @idiot", "flag"),
        ("@you_are_an_idiot", "review"),
    ],
)
async def test_words_count_in_an_address_or_a_handle_but_letters_and_names_do_not(text, decision):
    assert (await judged(text)).decision == decision


@pytest.mark.parametrize(
    ("term", "typed"),
    [
        *(("discord", typed) for typed in ("https://discord.gg/abc", "[join](https://discord.gg/abc)", "_discord_")),
        *(("discord", typed) for typed in ("[url=https://discord.gg/a]join[/url]", "dis||cord||", "@discord_pat")),
        *(("cheap pills", typed) for typed in ("cheap_pills", "che[b][/b]ap pills", "§acheap §bpills", "cheap👏pills")),
        ("cheap pills", "https://example.com/?q=cheap%20pills"),
        ("discord.gg", "https://www.discord.gg/abc"),
        ("https://example.com/shop", "example.com/shop/1"),
    ],
)
async def test_a_block_term_is_found_and_marked_wherever_it_stands(term, typed):
    text = f"See {typed} today"
    assert (await judged(text, block=[term])).rule == "block"
    verdict = {"signals": {"block": 1}, "fired": [], "decision": "flag"}
    ((start, end, _),) = marked(text, verdict, {"spans": []}, detector(block=[term]).rules)
    assert text[start:end] in typed


@pytest.mark.parametrize(
    "text", ["discordant notes", "a discord, gg", "It was cheap. Pills are not.", "class[b][/b]ic"]
)
async def test_a_block_term_is_still_whole(text):
    assert (await judged(text, block=["discord.gg", "cheap pills", "class"])).decision == "allow"


@pytest.mark.parametrize("name", ["ModsAreKind", "mods_are_kind", "modsarekind", "M0dsAreK1nd", "MODS.ARE.§aKIND"])
def test_a_name_is_read_as_its_words(name):
    assert read(name, markup="name") == ["mods are kind"]


@pytest.mark.parametrize(
    ("name", "blocked"),
    [("xxdiscordxx", True), ("FreeDiscord99", True), ("cheappills4u", True), ("ClassicCat", False)],
)
async def test_a_block_term_matches_inside_a_name_but_not_inside_a_word(name, blocked):
    assessment = await judged(name, markup="name", block=["discord", "cheap pills", "lass"])
    assert (assessment.rule == "block") == blocked


@pytest.mark.parametrize(
    ("text", "part", "language"),
    [
        ("The meeting is at 3, not 4, 今天天气很好", "今天天气很好", "zh"),
        ("今天天气很好，我们去公园散步吧 see you there", "see you there", "en"),
    ],
)
def test_each_script_is_read_in_its_own_language(text, part, language):
    assert (part, language) in detector().prepare(text).windows


@pytest.mark.parametrize("sentence", ["Huomenna sataa koko päivän.", "Biljetterna är slut för i kväll, tyvärr."])
async def test_a_sentence_in_an_unsupported_language_is_held(sentence):
    assert (await judged(f"{FRIENDLY[0]} {FRIENDLY[1]} {sentence}")).rule == "unsupported_language"


async def test_padding_is_taken_out_and_the_other_sentences_stay_together(monkeypatch):
    def member(text):
        harm = 0.9 if "idiot" in text and len(text) < 60 and "joking" not in text else 0.2
        return answer(harm if "idiot" in text or "joking" in text else 0.01, 0.0)

    monkeypatch.setattr("harness.scripted._member", member)
    assert (await judged(f"{FRIENDLY[0]} You idiot. {FRIENDLY[1]}")).decision == "flag"
    assert (await judged(f"{FRIENDLY[0]} You idiot. Just joking. {FRIENDLY[1]}")).decision == "allow"


async def test_only_a_long_posts_most_harmful_windows_are_read_again_without_padding(monkeypatch):
    scored = set()

    def member(text):
        scored.add(text)
        harm = 0.9 if "idiot" in text and len(text) < 60 else 0.3 if "idiot" in text else 0.1
        return answer(harm if len(text) > 100 or "idiot" in text else 0.01, 0.0)

    monkeypatch.setattr("harness.scripted._member", member)
    sentences = [f"The garden looked lovely on day {day} of our visit." for day in range(600)]
    post = " ".join([*sentences[:400], "You idiot.", *sentences[400:]])
    assert (await judged(post)).decision == "flag"
    assert sum(map(len, scored)) < 1.2 * sum(len(window.text) for window in detector().prepare(post).windows)


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["markdown", "html", "plain", "name"]))
def test_offsets_lie_in_the_text_and_a_word_after_any_markup_is_read(before, markup):
    prepared = detector(markup=markup).prepare(text := f"{before}\n\nquagga")
    spans = [*prepared.page.quoted, *prepared.page.mentions, *(cut[:2] for cut in prepared.page.syntax)]
    assert all(0 <= start <= end <= len(text) for start, end in spans)
    assert "quagga" in "".join(prepared.cleaned).replace(" ", "")


async def test_only_the_first_member_reads_the_sentences_of_a_padded_window(monkeypatch):
    monkeypatch.setattr("harness.scripted._member", lambda text: answer(0.2 if "idiot" in text else 0.01, 0.0))
    models = Scripted()
    await Detector(Ensemble(models, ENGLISH), Rules(Policy(), ENGLISH)).judge(
        [f"{FRIENDLY[0]} You idiot. {FRIENDLY[1]}"]
    )
    read_by = Counter(text.lower() for text in models.answered)
    assert read_by[FRIENDLY[0].lower()] == 1 and read_by["you idiot."] == 3
