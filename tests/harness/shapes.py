"""Built models with random weights."""

import json
import random

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
)

_BASE = {"vocab_size": 50_265, "max_position_embeddings": 514, "type_vocab_size": 1, "initializer_range": 0.03}
_WORDS = 1_000


def texts(count, seed=0):
    """A token a word, 26 on average."""
    rng = random.Random(seed)
    lengths = (min(round(rng.lognormvariate(2.9, 0.75)) + 1, 120) for _ in range(count))
    return [" ".join(f"w{rng.randrange(4, _WORDS)}" for _ in range(length)) for length in lengths]


def finish(folder, kind, precision, **options):
    """Add what `models build` would."""
    tokenizer = Tokenizer(models.WordLevel({f"w{number}": number for number in range(_WORDS)}, "w3"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("w0 $A w2", special_tokens=[("w0", 0), ("w2", 2)])
    tokenizer.save(str(folder / "tokenizer.json"))
    options |= {"kind": kind, "precision": precision, "fingerprint": "random", "prefix": "", "max_tokens": 500}
    (folder / "engine.json").write_text(json.dumps(options))
    return folder


def random_member(folder, model_type, shape, precision):
    torch.manual_seed(0)
    config = AutoConfig.for_model(model_type, num_labels=3, **{"vocab_size": _WORDS, "initializer_range": 0.1} | shape)
    AutoModelForSequenceClassification.from_config(config).half().save_pretrained(folder)
    classes = ["neutral", "offensive", "hate"]
    return finish(
        folder,
        "member",
        precision,
        classes=classes,
        categories=[None, "insult", "hate"],
        multi_label=False,
        temperature=1.0,
        bias=[0.0] * 3,
    )


def random_tagger(folder, labels=("offends", "keep", "delete", "rephrase", "=a", "=the")):
    torch.manual_seed(0)
    config = AutoConfig.for_model("roberta", id2label=dict(enumerate(labels)), num_hidden_layers=6, **_BASE)
    AutoModelForTokenClassification.from_config(config).half().save_pretrained(folder)
    return finish(folder, "tagger", "fp32")
