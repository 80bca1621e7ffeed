"""How hate, threats and bare abuse are worded in English."""

import re

from tonedown.text.language import Harm

_GROUP = re.compile(
    r"\b(?:wom[ae]n|females?|girls|wives|feminists?|men|males|gays?|lesbians?|queers?|homos?(?:exual\w*)?|lgbt\w*"
    r"|trans(?:gender\w*|sexual\w*|women|men)?|bisexuals?|blacks?|whites?|brown people|africans?|asians?|arabs?"
    r"|chinese|indians?|mexicans?|latin[oax]s?|hispanics?|pakistanis?|polish|poles|gyps(?:y|ies)|roma|travellers|irish"
    r"|somalis?|israelis?|palestinians?|koreans?|natives?|indigenous|aborigin\w+|m[ou]sl[ie]ms?|islam\w*|jew(?:s|ish)?|christians?|catholics?|hindus?"
    r"|sikhs?|immigra\w+|migrants?|refugees?|asylum|foreigners?|illegals|minorit\w+|races?|disabled|autis\w+|handicapped"
    r"|mentally ill|wheelchairs?|old people|your (?:kind|country|people)|their (?:kind|country))\b"
)
_SLURS = re.compile(
    r"\b(?:\w*nigg?ers?|negroe?s?|kikes?|spics?|wetbacks?|beaners?|ragheads?|towelheads?|muzz\w+|muzrats?|chinks?"
    r"|gooks?|coons?|pakis?|shitskins?|mudsharks?|goatfuckers?|fag(?:got)?s|dykes|trann(?:y|ies)|retards)\b"
)
_CLASS_OF_PEOPLE = re.compile(r"\b(?:bitches|hoes|niggas|sluts|whores|cunts|thots)\b")
_SEXUAL = re.compile(r"\b(?:cum\w{0,4}(?<!cumin)|gangbang\w*|sperm|dildo|blowjob|clit|horny|pussies|breeding)\b")
_GAP = r"(?: \S+){0,3}?"
_ATTACK = (
    r"(?:kill|murder|hurt|harm|stab|shoot|strangle|choke|rape|punch|slap|smack|hit|beat|bash|kick|whoop|cut|slit|burn"
    r"|break|smash|bomb|hang|lynch|torture|drown|bury|end|hunt|knock|blow|rip|run over|make \w+ (?:bleed|suffer|pay))"
)
_TARGET = r"(?:you|u|ya|y'?all|him|her|them|em|your|ur|yo|his|their|someone|somebody|everyone|every|@user|§)"
_INTENT = (
    r"(?:(?:i|we)(?:'ll|'d| will| would| shall| could| want to| wanna| swear)|ill|i'?mm?a|gonn?a|going to|gunna|finna"
    r"|(?:a?bout|ready|time|like|love|have|need|needs) to|let'?s|should|before i|or i)"
)
_DEAD = (
    r"(?:shot|killed|hanged|hung|raped|murdered|lynched|gassed|executed|beaten|tortured|burn(?:ed|t)|stabbed|put down)"
)
_FILLER = r"(?: (?:the|this|that|these|those|a|all|out|of|outta|§)){0,4}"
_FIGURATIVE = r"(?:up\b(?<!beat \w\w\w up)|an? |off|some|time)"  # "hit you up", "cut you some slack"
_WISH = r"(?:should|must|needs?|deserves?|ought|hope|wish)"
_THREATS = [
    rf"\b{_INTENT}{_GAP} {_ATTACK}(?: up| down)?{_FILLER} {_TARGET}(?!\w)(?! {_FIGURATIVE})",
    r"\b(?:someone|somebody|anyone|i hope \w+) (?:\w+ )?(?:shoot|kill|punch|stab|strangle|hang|slap|rape)s?\b",
    r"\b(?:beat|whoop|whip|kick|slap|smack|shoot) (?:your|ur|yo|ya) §|\b(?:shoot|kill|stab) (?:his|her|their) §",
    r"\b(?:shoot|shot|punch|punched|bullet|kick|kicked)(?: \S+){0,3} in the (?:§ )?(?:head|face|throat|teeth)\b",
    r"\b(?:let|hope|may|can) (?:him|her|them|he|she|they|you) (?:rot|burn|die|starve)\b|\bgene pool\b",
    rf"\b{_INTENT}{_GAP} (?:§ {_TARGET}(?: §)? up|make \w+ (?:bleed|suffer|regret)|(?:find|get) you and)\b",
    rf"\b{_WISH}{_GAP} (?:die|dies|died|dead|rot|burn in|(?:be|get|gets|got) (?:§ )?(?:{_DEAD}|cancer|aids|hit by))\b",
    rf"\b(?:hope|wish){_GAP} (?:catch|catches|choke|chokes|suffers?|drowns?|crash|crashes)\b",
    r"\b(?:kill|hang|shoot|neck|off|drown) (?:your|ur|yo) ?sel(?:f|ves)\b|\bkys\b",
    r"\b(?:go|and|just|please) (?:§ )?die\b|\bdrop dead\b",
    rf"\b(?:gonn?a|going to|will) (?:get|be) (?:beat|beaten|{_DEAD})\b",
    r"^(?:§ |just )*(?:kill|shoot|hang|gas|burn|nuke|exterminate|lynch|rape) "
    r"(?:them|em|him|her|all|every|those|these|§)(?!\w)",
    r"\bknow where (?:you|u|your \w+) (?:§ )?(?:live|work|sleep)",
    r"\b(?:you'?re|you are) (?:§ |a |gonna |going to |be )*dead\b(?! (?:wrong|right))",
    r"\bwatch your (?:§ )?back\b|\bdeath to\b|\bbullet (?:in|through|to)\b",
    rf"\bdeserves?{_GAP} (?:kick|beating|bullet|punch|slap|rope|noose)s?\b",
    r"\bdays are numbered\b|\bsleep with one eye\b",
]
# What is left of "you are such a total …" or "go … yourself" once the offending words are gone.
_NO_POINT = frozenset(
    """a absolute all an and are ass be big bunch complete dude eat face get go he he's head hey hole is just kiss
    little lol man me mother mouth my of off oh ok piece r real really she she's shut so son such suck the then
    they they're to too total u up ur utter very well ya y'all yo you you're your youre yourself yourselves""".split()
)

HARM = Harm(
    group=re.compile(f"{_GROUP.pattern}|{_SLURS.pattern}(?<=s)"),  # a slur in the plural
    slur=_SLURS,
    demeaning=re.compile(f"{_CLASS_OF_PEOPLE.pattern}|{_SEXUAL.pattern}"),
    threat=re.compile("|".join(_THREATS)),
    no_point=_NO_POINT,
)
