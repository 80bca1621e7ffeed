"""Fetching corpora, from a server on this machine."""

import hashlib
import io
import re
import tarfile
import threading
import zipfile
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tonedown.contract.errors import Fatal
from tonedown_lab.corpora import download, loaders
from tonedown_lab.corpora.table import rows

BODY = b"text,label\n" + b"a post,0\n" * 500
SHA256 = hashlib.sha256(BODY).hexdigest()
VIDEOS = ("01-Psy", "02-KatyPerry", "03-LMFAO", "04-Eminem", "05-Shakira")


@pytest.fixture
def serve(monkeypatch):
    """Gives a corpus a home that holds these files. `cut` names one that stops halfway; a body of None is a 404."""
    replies = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body, cut = replies[self.path]
            if body is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if cut else body)

    def add(name, files, cut=None, **checksum):
        replies.update({f"/{file}": (body, file == cut) for file, body in files.items()})
        home = {file: {"address": f"http://127.0.0.1:{server.server_port}/{file}", **checksum} for file in files}
        download.HOMES[name] = home

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "HOMES", {})
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield add
        server.shutdown()


def refused(name, data, reason):
    with pytest.raises(Fatal, match=reason) as caught:
        download.fetch([name], data)
    assert "\n" not in str(caught.value)
    assert not list(data.iterdir())


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def tarred(name, body):
    (entry := tarfile.TarInfo(name)).size = len(body)
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(body))
    return buffer.getvalue()


@pytest.mark.parametrize("checksum", [{}, {"sha256": SHA256}])
def test_a_whole_download_is_kept_and_not_fetched_again(serve, tmp_path, checksum):
    serve("posts", {"a.csv": BODY}, **checksum)
    assert download.fetch(["homeless", "posts"], tmp_path) == tmp_path
    serve("posts", {"a.csv": None})
    download.fetch(["posts"], tmp_path)
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "posts", tmp_path / "posts/a.csv"]
    assert (tmp_path / "posts/a.csv").read_bytes() == BODY


@pytest.mark.parametrize("checksum", [{}, {"sha256": SHA256}])
def test_a_cut_off_download_leaves_nothing(serve, tmp_path, checksum):
    serve("posts", {"a.csv": BODY, "b.csv": BODY}, cut="b.csv", **checksum)
    refused("posts", tmp_path, r"cannot fetch \S+/b.csv")


def test_a_wrong_checksum_leaves_nothing(serve, tmp_path):
    serve("posts", {"a.csv": BODY.upper()}, sha256=SHA256)
    refused("posts", tmp_path, "a.csv does not match its checksum")


def test_a_missing_file_leaves_nothing(serve, tmp_path):
    serve("posts", {"a.csv": None})
    refused("posts", tmp_path, "404")


@pytest.mark.parametrize("name", ["sms_spam", "sbic_dev", "hatexplain"])
def test_a_page_in_place_of_a_corpus_leaves_nothing(serve, tmp_path, name):
    serve(name, dict.fromkeys(["all.zip", "all.tgz", "dataset.json"], b"<html>Sign in</html>"))
    refused(name, tmp_path, f"cannot read the download of {name}")


def test_listed_comments_are_held_out_and_the_rest_are_for_training(serve, tmp_path, monkeypatch):
    from pyarrow import Table, parquet

    masked = {"@user  go away http": "test", "Good morning": "dev"}
    keys = tmp_path / "keys.tsv"
    keys.write_text("key\tsplit\n" + "".join(f"{download.comment_key(text)}\t{to}\n" for text, to in masked.items()))
    monkeypatch.setattr(download, "HELD_OUT", keys)
    others = [f"comment {number}" for number in range(40)]
    votes = [("@ann_1 go away https://example.com/a", vote) for vote in (2, 2, 0)]
    votes += [("Good morning", 0), ("a tie", 0), ("a tie", 2), *((text, 0) for text in others)]
    table = Table.from_pylist([{"text": text, "hatespeech": float(vote)} for text, vote in votes])
    parquet.write_table(table, buffer := io.BytesIO())
    serve("measuring_hate_speech", {"rows.parquet": buffer.getvalue()})
    found = loaders.load("measuring_hate_speech", download.fetch(["measuring_hate_speech"], tmp_path))
    assert {example.text: (example.split, example.known["hate"]) for example in found} == {
        "@ann_1 go away https://example.com/a": ("test", 1),
        "Good morning": ("dev", 0),
    } | dict.fromkeys(others, ("train", 0))


def test_the_committed_keys_keep_their_meaning():
    assert download.comment_key("@ann  hello") == hashlib.sha256(b"@ hello").hexdigest()[:16]
    listed = {row["key"]: row["split"] for row in rows(download.HELD_OUT)}
    assert Counter(listed.values()) == {"dev": 500, "test": 1999}


YOUTUBE = "COMMENT_ID,AUTHOR,DATE,CONTENT,CLASS\n1,ann,,{},1\n"
SBIC = b"whoTarget,sexYN,offensiveYN,post\n,1.0,,lewd\n,0.0,0.0,kind\n,,,unjudged\n"
UPSTREAM = {
    "sms_spam": ({"all.zip": zipped({"SMSSpamCollection": "ham\thi\nspam\twin\n"})}, {"hi": False, "win": True}),
    "youtube_spam": (
        {"all.zip": zipped({f"Youtube{video}.csv": YOUTUBE.format(video) for video in VIDEOS})},
        dict.fromkeys(VIDEOS, True),
    ),
    "sbic_dev": ({"all.tgz": tarred("./SBIC.v2.dev.csv", SBIC)}, {"lewd": True, "kind": False}),
    "offenseval_dev": ({"val_text.txt": b"a, b \nc \n", "val_labels.txt": b"0\n1\n"}, {"a, b": False, "c": True}),
}


@pytest.mark.parametrize("name", UPSTREAM)
def test_a_loader_reads_what_is_converted_for_it(serve, tmp_path, name):
    files, harmful = UPSTREAM[name]
    serve(name, files)
    found = loaders.load(name, download.fetch([name], tmp_path))
    assert {example.text: example.harmful for example in found} == harmful


def test_the_homes_name_the_files_that_are_converted():
    assert all(download.HOMES[name].keys() == files.keys() for name, (files, _) in UPSTREAM.items())


def test_a_checksum_comes_with_a_commit():
    for home in (home for files in download.HOMES.values() for home in files.values()):
        assert home["address"].startswith("https://")
        if home.keys() != {"address"}:
            assert re.fullmatch("[0-9a-f]{64}", home["sha256"])
            assert re.search("/[0-9a-f]{40}/", home["address"])
