"""The decisions, labels, categories and built-in rules. Every other module takes the names from here."""

from collections.abc import Collection
from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import AfterValidator

from tonedown.contract.errors import nearest

Decision = Literal["allow", "review", "flag"]
DECISIONS: tuple[Decision, ...] = get_args(Decision)  # mildest first

Label = Literal["neutral", "offensive", "hate"]
CLASSES: tuple[Label, ...] = get_args(Label)  # of the softmax, mildest first


# The built-in rules that are no category. Each but the band also names the signal that it reads.
BLOCK, REVIEW_BAND, UNSCORABLE, UNSUPPORTED_LANGUAGE = "block", "review_band", "unscorable", "unsupported_language"
# The other signals: the two scores behind the label, and two facts about a text that no rule reads.
HATE_LABEL, OFFENSIVE_LABEL, ALLOWED_TERM, QUOTATION = "hate_label", "offensive_label", "allowed_term", "quotation"


def severest(*decisions: Decision) -> Decision:
    return max(decisions, key=DECISIONS.index, default="allow")


def mildest(*decisions: Decision) -> Decision:
    return min(decisions, key=DECISIONS.index)


class Category(NamedTuple):
    """A kind of harm with a score of its own. A new one needs its entry below, and labelled posts with its mark."""

    mark: str  # its letter in the labelling guide
    label: Label | None  # the reason that it gives; None if it is neither hate nor offensive
    action: Decision
    threshold: float


CATEGORIES = {
    "hate": Category("H", "hate", "flag", 0.37),
    "insult": Category("I", "offensive", "flag", 0.59),
    "profanity": Category("P", "offensive", "flag", 0.42),
    "threat": Category("T", "offensive", "flag", 0.41),
    "sexual": Category("X", "offensive", "review", 0.32),
    "self_harm": Category("S", None, "review", 0.2),
    "spam": Category("M", None, "allow", 0.2),
    "scam": Category("F", None, "review", 0.2),
    "personal_info": Category("D", None, "review", 0.44),
}
# A topic is scored like a category, but is no harm: it is only a signal, which no built-in rule reads.
MINOR = "minor"  # the post speaks of someone under 18
TOPICS = {MINOR: 0.5}  # each with its threshold

PersonalKind = Literal["phone", "email", "card", "bank", "identity", "ip", "whereabouts"]
PERSONAL_KINDS: tuple[PersonalKind, ...] = get_args(PersonalKind)
PERSONAL_INFO = "personal_info"
WHEREABOUTS: PersonalKind = "whereabouts"  # the one kind that the members score; libraries find the others

COPIES, STRIKES, TARGETING = "copies", "strikes", "targeting"  # the behaviours; each also names the signal of its count
BUILT_IN_RULES = (*CATEGORIES, BLOCK, REVIEW_BAND, UNSCORABLE, UNSUPPORTED_LANGUAGE, COPIES, STRIKES, TARGETING)


def plain_name(name: str) -> str:
    """Return the form in which a name is compared, since people type `Self-harm` for `self_harm`."""
    return name.casefold().replace("-", "_").replace(" ", "_")


def known_category(name: str, rules: Collection[str] = ()) -> str:
    """Return the name, as the policy spells it if it is one of `rules`, or raise `ValueError` if nothing has it."""
    if name in CATEGORIES:
        return name
    for rule in rules:
        if plain_name(rule) == plain_name(name):
            return rule
    raise ValueError(f"no such category{' or rule' * bool(rules)}; {nearest(name, [*CATEGORIES, *rules])}")


CategoryName = Annotated[str, AfterValidator(known_category)]
