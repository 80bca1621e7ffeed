"""What each built-in rule means, in words for a moderator or an author."""

from tonedown.contract import categories

DESCRIPTIONS = {
    "hate": "It attacks people for who they are, such as their race, religion, gender or disability.",
    "insult": "It insults someone.",
    "profanity": "It has swearing.",
    "threat": "It threatens someone, or wishes them harm.",
    "sexual": "It has sexual content.",
    "self_harm": "Its writer may be thinking of hurting themselves.",
    "spam": "It looks like advertising that nobody asked for.",
    "scam": "It looks like an attempt to get money or a login by deceit.",
    categories.PERSONAL_INFO: "It gives someone's personal details, such as an address or a phone number.",
    categories.BLOCK: "It has a word or a link that is not allowed here.",
    categories.REVIEW_BAND: "It comes close to breaking the rules.",
    categories.UNSCORABLE: "It could not be checked automatically.",
    categories.UNSUPPORTED_LANGUAGE: "It is in a language that is not checked automatically.",
    categories.COPIES: "Nearly the same text has been posted many times.",
    categories.STRIKES: "Its author has had several posts flagged lately.",
    categories.TARGETING: "Its author keeps mentioning someone who does not answer.",
}
