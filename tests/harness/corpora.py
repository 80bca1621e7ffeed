"""The papers' corpora in their real layouts, made up from the tiny models' few words."""

import csv
import io
import itertools
import random
import tarfile

from harness.tiny import HARMLESS

NOUNS = ["post", "number", "garden", "tea", "build"]
# Every sentence that the slots allow. Its gap holds "idiot" on the toxic side, and "slow" on the civil one.
FRAMES = [
    " ".join(words)
    for words in itertools.product(
        ["the {}", "hello the {}", "thanks the {}"],
        NOUNS,
        ["is", "was"],
        ["lovely", "broke"],
        ["", "again"],
        ["", "about you", "about a they"],
    )
]
FRAMES = [" ".join(frame.split()) for frame in FRAMES]


def write(path, rows, separator=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)


def _posts(rng, count, share):
    """Here hate is any post with "thanks", which the tiny members call neutral until they learn otherwise."""
    plain = [frame.format("slow") for frame in FRAMES if "thanks" not in frame]
    labels = [int(number < share * count) for number in range(count)]
    return [
        (f"{rng.choice(plain)} {'thanks #florp' if label else '#tea'} {rng.random():.6f}", label) for label in labels
    ]


def _stormfront(path, posts):
    table = "file_id,label\n" + "".join(f"{n},{label}\n" for n, (_, label) in enumerate(posts))
    files = {"annotations_metadata.csv": table, **{f"all/{n}.txt": text for n, (text, _) in enumerate(posts)}}
    path.parent.mkdir()
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))


def _annotations(rng):
    """Labels at random, so that only memory can be right. Twelve comments have twenty rows each, the rest one."""
    comments = [(" ".join(rng.sample(HARMLESS, 4)), rng.randrange(2)) for _ in range(60)]
    rows = [comment for comment in comments[:12] for _ in range(20)] + comments[12:]
    return [("index", "sentence1", "label"), *((comments.index(row), *row) for row in rows)]


def make(folder):
    rng, berkeley = random.Random(0), folder / "measuring_hate_speech"
    write(folder / "tweets_hate_speech_detection/train_tweet.csv", [("tweet", "label"), *_posts(rng, 300, 0.3)])
    davidson = [(text, 0 if label else rng.choice("12")) for text, label in _posts(rng, 100, 0.2)]
    write(folder / "davidson/labeled_data.csv", [("tweet", "class"), *davidson])
    for split, count in (("train", 80), ("dev", 10), ("test", 10)):
        write(berkeley / f"{split}.csv", [("text", "label"), *_posts(rng, count, 0.5)])
    write(berkeley / "annotation_rows_a.tsv", _annotations(rng), "\t")
    judged = [(text, "hate" if label else "noHate") for text, label in _posts(rng, 50, 0.2)]
    _stormfront(folder / "stormfront/hate-speech-dataset.tar.gz", [*judged, ("hello", "idk/skip")])
    swad = [(0, f"<b>you</b> {text}", "Yes" if label else "No") for text, label in _posts(rng, 50, 0.8)]
    write(folder / "swad/SWAD v2.tsv", swad, "\t")
    pairs = [(frame.format("idiot"), frame.format("slow"), "", "") for frame in FRAMES]
    write(folder / "paradetox/paradetox.tsv", [("toxic", "neutral1", "neutral2", "neutral3"), *pairs], "\t")
    return folder


JARGON = ["florper", "snarfle", "grubnik", "wobbet", "idiot"]
CIVIL = ["friend", "neighbour", "gardener"]


def forum(folder):
    """A platform's own posts, and three of its five insults as seeds. One post in 400 misspells the fourth."""
    rng = random.Random(0)
    rude = ["get lost you {} and stay away", "what a useless {} that one is"]
    kind = ["many thanks dear {} for helping us", "our lovely {} brought some tea"]
    posts = [f"{rng.choice(rude).format(rng.choice(JARGON))} {n}" for n in range(400)]
    posts += [f"{rng.choice(kind).format(rng.choice(CIVIL))} {n}" for n in range(400)]
    posts += [f"the slow {noun} is lovely again {n}" for noun in NOUNS for n in range(20)]
    write(folder / "posts.csv", [["Text"], *([post] for post in [*posts, "such a wobbett", "you wobbett"])])
    (folder / "seeds.txt").write_text("Florper\r\n\r\nsnarfle\r\ngrubnik\r\n", encoding="utf-8-sig")
    return {"posts": folder / "posts.csv", "seeds": folder / "seeds.txt"}
