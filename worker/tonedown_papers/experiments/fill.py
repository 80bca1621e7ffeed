"""Table 4 and section 6: fill the place of an abusive word from word vectors, and count how often abuse returns."""

import json
from statistics import fmean

import torch
from safetensors.torch import save_file

from tonedown.app.show import Tables
from tonedown.english import ENGLISH
from tonedown_papers.engines.filler import Vectors
from tonedown_papers.engines.sources import FORMAT
from tonedown_papers.experiments import paradetox, vectors
from tonedown_papers.experiments.study import Study
from tonedown_papers.experiments.vectors import Size
from tonedown_papers.names import FILL

SCALED, FULL = vectors.SCALED, vectors.FULL

_Gap = tuple[str, str, str]


def _abusive(word: str) -> bool:
    return word in ENGLISH.lexicon.scores or ENGLISH.lexicon.always_rude(word)


def _gaps(text: str) -> list[_Gap]:
    words = vectors.words_of(text)

    def kept(some: list[str]) -> str:
        return " ".join(word for word in some if not _abusive(word))

    return [(kept(words[:at]), word, kept(words[at + 1 :])) for at, word in enumerate(words) if _abusive(word)]


def _published(study: Study, size: Size) -> Vectors:
    seeds = vectors.seeds(study)
    known = vectors.space(study, size)
    (abusive, civil, _), units = vectors.seed_rows(known, seeds), torch.tensor(known.units)
    tensors = {
        "input": torch.tensor(known.input),
        "output": torch.tensor(known.output),
        "noise": vectors.NOISE_POWER * torch.tensor([known.counts[word] for word in known.words]).log(),
        "civil": units[civil].mean(dim=0) - units[abusive].mean(dim=0),
    }
    with study.publish(FILL) as folder:
        config = {"format": FORMAT, "window": vectors.WINDOW, "words": known.words}
        (folder / "config.json").write_text(json.dumps(config))
        save_file(tensors, folder / "model.safetensors")
    return Vectors(known.words, vectors.WINDOW, tensors)


def run(study: Study, size: Size) -> Tables:
    filler = _published(study, size)
    methods = {"CBOW": filler.cbow, "nearest, word left in": filler.nearest, "arithmetic": filler.arithmetic}
    samples: Tables = {
        "Samples": [
            {"gap": "{} [{}] {}".format(*gap), **{name: " ".join(method(*gap)) for name, method in methods.items()}}
            for text in paradetox.SAMPLES
            for gap in _gaps(text)
        ]
    }
    if study.inputs.posts:
        return samples
    gaps = [gap for pair in paradetox.pairs(study, "test") for gap in _gaps(pair.toxic)]
    rows: list[dict[str, object]] = []
    for name, method in methods.items():
        filled = [(gap[1], words) for gap in gaps if (words := method(*gap))]
        rows.append(
            {
                "method": name,
                "gaps filled": len(filled),
                "the same word": fmean(words[0] == word for word, words in filled),
                "abusive": fmean(_abusive(words[0]) for _, words in filled),
                "abusive in the top 3": fmean(any(map(_abusive, words)) for _, words in filled),
            }
        )
    return {"Table 4: gaps in ParaDetox's test split": rows} | samples
