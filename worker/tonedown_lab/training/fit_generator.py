"""Fit the generator, which rephrases a sentence that no edit of single words can mend."""

import random
from difflib import SequenceMatcher
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from tonedown.english import ENGLISH
from tonedown.rewrite.tags import WORD
from tonedown.serving.convert import pretrained
from tonedown_lab.corpora import loaders
from tonedown_lab.training import loop
from tonedown_lab.training.loop import Recipe

_Row = tuple[list[int], list[int]]


def _words(text: str) -> list[str]:
    return [match[0] for match in WORD.finditer(text) if match[0][0].isalnum()]


def _pairs(data: Path, rng: random.Random) -> list[tuple[str, str]]:
    """Civil rewrites that stay close. Mere deletions are thinned out, because the editor makes those."""
    pairs = []
    for toxic, rewrites, split in loaders.paradetox_pairs(data / "paradetox"):
        source = ENGLISH.clean(toxic).lower()
        for target in (ENGLISH.clean(rewrite).lower() for rewrite in rewrites) if split == "train" else ():
            old, new = _words(source), _words(target)
            close = SequenceMatcher(None, old, new).ratio() >= 0.5
            if close and ENGLISH.lexicon.scores.keys().isdisjoint(new) and (set(new) - set(old) or rng.random() < 0.35):
                pairs.append((source, target))
    return pairs


def fit_generator(recipe: Recipe, data: Path, epochs: int, folder: Path) -> None:
    torch.manual_seed(recipe.seed)
    base = pretrained(AutoModelForSeq2SeqLM, recipe.base, recipe.revision, use_safetensors=True, dropout_rate=0.0)
    adapter = LoraConfig(task_type="SEQ_2_SEQ_LM", r=16, lora_alpha=32, target_modules=r".*\.(q|v|o|wi|wi_\d|wo)")
    model = get_peft_model(base.to(loop.dtype()), adapter).to(loop.device()).train()
    tokenizer = pretrained(AutoTokenizer, recipe.base, recipe.revision)
    rng = random.Random(recipe.seed)
    batches: list[list[_Row]] = []
    for _ in range(epochs):
        rows = [(tokenizer(source).input_ids, tokenizer(target).input_ids) for source, target in _pairs(data, rng)]
        batches += loop.by_length(rows, lambda row: 100 * (len(row[1]) // 2) + len(row[0]), 16, rng)

    def loss_of(batch: list[_Row]) -> torch.Tensor:
        labels = loop.padded([target for _, target in batch], -100)["input_ids"]
        inputs = loop.padded([source for source, _ in batch], tokenizer.pad_token_id)
        loss: torch.Tensor = model(**inputs, labels=labels, use_cache=False).loss
        return loss

    loop.train(model, recipe, batches, loss_of, folder)
