"""Each set of models gets a folder of its own, and nothing is built twice."""

import asyncio
import shutil

import pytest

from tonedown.config.settings import Settings
from tonedown.serving import members, repository

ADAPTER = "adapter_model.safetensors"


@pytest.fixture
def converted(monkeypatch):
    """The kinds that were converted. Converting is not what is tested, and would download the bases."""
    kinds = []

    def write(blueprint, precision, draft):
        kinds.append(blueprint.kind)
        real(blueprint._replace(write=lambda _: {}), precision, draft)

    real = repository._write
    monkeypatch.setattr(repository, "_write", write)
    return kinds


@pytest.mark.parametrize(
    ("file", "kind"),
    [
        (f"members/light/{ADAPTER}", "member"),
        (f"tagger/{ADAPTER}", "tagger"),
        ("tagger/labels.json", "tagger"),
        (f"generator/{ADAPTER}", "generator"),
    ],
)
def test_other_weights_get_another_folder_and_only_they_are_built(converted, tmp_path, file, kind):
    settings = Settings(members=shutil.copytree(members.WEIGHTS, tmp_path / "weights"), cache_dir=tmp_path)
    first = repository.build(settings)
    before = repository._built(first)
    assert repository.build(Settings(cache_dir=tmp_path)) == first  # the same contents, in another place
    converted.clear()
    with (settings.members / file).open("ab") as opened:
        opened.write(b" ")
    second = repository.build(settings)
    assert second != first and converted == [kind]
    assert repository._built(first) == before and len(repository._built(second).items() - before.items()) == 1


def test_strategies_that_need_other_models_get_another_folder(converted, tmp_path):
    needs = {"edit": set(), "generate": set(), "backtranslate": {"translator"}}
    folders = {names: repository.build(Settings(strategies=names, cache_dir=tmp_path)) for names in needs}
    common = repository._built(folders["edit"]).keys()
    assert {names: repository._built(folder).keys() - common for names, folder in folders.items()} == needs


def test_models_that_an_earlier_release_built_are_removed_since_triton_could_not_load_them(converted, tmp_path):
    for name in ("critic", "foreign-3-heavy", "generator"):
        (tmp_path / name / "1").mkdir(parents=True)
        (tmp_path / name / "1/engine.json").write_text('{"fingerprint": "old"}')
    (tmp_path / "theirs").mkdir()
    left = {path.name for path in repository.build(Settings(model_dir=tmp_path)).iterdir()}
    assert (
        left >= {"member-3-heavy", "theirs"} and not left & {"critic", "foreign-3-heavy"} and "generator" in converted
    )


def test_new_volumes_lost_and_found_is_removed(tiny, tmp_path):
    (tmp_path / "lost+found").mkdir()
    built = repository.build(Settings(members=tiny, model_dir=tmp_path), members_only=True)
    assert not (built / "lost+found").exists()


def test_a_model_is_read_when_it_is_first_needed(small, monkeypatch):
    from tonedown.serving.engines import engine
    from tonedown.serving.offline import Offline

    read, load = [], engine.load_file
    monkeypatch.setattr(engine, "load_file", lambda path: read.append(path.parents[1].name) or load(path))
    models = Offline(Settings(**small), rewrites=True, later=True).models
    assert not read and "tagger" not in models.versions
    asked = min(models.engines)
    assert asyncio.run(models.run(asked, ["hello"]))[0] and read == [asked]
    models.open()
    assert "tagger" in models.versions and read == [asked]
    assert asyncio.run(models.run("tagger", ["hello"]))[0] and read == [asked, "tagger"]
