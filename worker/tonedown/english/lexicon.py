"""Offending words in English. The lab's `training/wordlists.py` writes the list."""

import re
from pathlib import Path

from tonedown.text.lexicon import Lexicon

# Model-written: words that are rude in nearly every use, and too rare in the corpora to be listed.
_ALWAYS = re.compile(
    r"\w*(?:fuck|shit(?!ak)|bitch|moron|idiot|douche|asshol|dumbass|buffoon)\w*|\w*(?<![msu][usl]s)(?<!pe)(?<!leo)tard(?:s|ed)?"
    r"|(?:d[ou]o?fus|dingbat|dingdong|nitwit|halfwit|numbskull|bonehead|airhead|pinhead|meathead|bozo|bimbo|kook|wacko"
    r"|whacko|sicko|weirdo|psycho|dork|twit|chump|schmuck|slob|skank|sleazebag|slimeball|blowhard|windbag|simpleton"
    r"|dolt|nutcase|wingnut|whiner|crybaby|loon|dotard|degenerate)(?:e?s)?|sheeple|brainless|braindead|clueless"
    r"|delusional|deranged|bs|fu|feckless|demonrats?|repugs?"
)


LEXICON = Lexicon(Path(__file__).with_name("lexicon.txt"), _ALWAYS)
