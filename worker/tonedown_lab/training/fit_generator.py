"""Fit the generator, which rephrases a rude sentence."""

import random
from collections.abc import Iterable, Iterator
from pathlib import Path

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from tonedown.english import ENGLISH
from tonedown.rewrite.masked import Masked, names_in
from tonedown.rewrite.sentences import Sentence
from tonedown.serving.convert import pretrained
from tonedown.serving.engines import int8
from tonedown.serving.members import CONTEXT_FILE
from tonedown_lab.corpora import model_made, pairs
from tonedown_lab.corpora.pairs import Pair
from tonedown_lab.training import loop
from tonedown_lab.training.int8 import Int8Linear, use_int8
from tonedown_lab.training.loop import Recipe

_FROM_PARADETOX = 1_500  # an epoch
_TOKENS = 56
_LINEAR = r".*\.([qkv]_proj|out_proj|fc\d|[qkvo]|wi|wi_\d|wo)"  # in BART, and in T5
_Row = tuple[list[int], list[int]]


def _changed(found: Iterable[Pair]) -> Iterator[tuple[str, str, str]]:
    """Each source, context and target. It is given only sentences that must change, so it never copies one whole."""
    for old, new in found:
        names = {name for name in names_in(old) if name in new}
        source, target = Masked(old, names), Masked(Sentence(new, ENGLISH), names).text
        if target and source.text.lower() != target.lower() and source.restored(target):
            yield source.text, old.context, target


def fit_generator(recipe: Recipe, data: Path, epochs: float, folder: Path) -> None:
    answers = [answer for answer in model_made.answers(pairs.posts(data)) if answer.split == "train" and answer.edits]
    organic = list(_changed(pair for answer in answers for pair in pairs.by_sentence(answer)))
    paradetox = list(_changed(pairs.of_paradetox(data)))

    def draw(rng: random.Random) -> list[tuple[str, str, str]]:
        drawn = organic + rng.sample(paradetox, min(_FROM_PARADETOX, len(paradetox)))
        return rng.sample(drawn, len(drawn))

    torch.manual_seed(recipe.seed)
    base = pretrained(AutoModelForSeq2SeqLM, recipe.base, recipe.revision, use_safetensors=True).to(loop.dtype())
    if recipe.start:
        model = PeftModel.from_pretrained(base, str(recipe.start), is_trainable=True)
    else:
        adapter = LoraConfig(
            task_type="SEQ_2_SEQ_LM", r=recipe.rank, lora_alpha=2 * recipe.rank, target_modules=_LINEAR
        )
        model = get_peft_model(base, adapter)
    if loop.device() == "cpu" and int8.available() and base.config.model_type == "bart":
        use_int8(base.model)
        base.lm_head = Int8Linear(base.lm_head)
    model.to(loop.device()).eval()  # with no dropout: it is slow on a CPU, and the runs are short
    tokenizer = pretrained(AutoTokenizer, recipe.base, recipe.revision)
    encode, rng = tokenizer.backend_tokenizer.encode, random.Random(recipe.seed)
    batches: list[list[_Row]] = []
    for drawn in loop.epochs_of(draw, epochs, rng):
        rows = [(encode(f" {old}", context or None).ids, encode(f" {new}").ids) for old, context, new in drawn]
        short = [row for row in rows if len(row[1]) <= _TOKENS]
        batches += loop.by_length(short, lambda row: 1000 * (len(row[1]) // 3) + len(row[0]), 16, rng)

    def loss_of(batch: list[_Row]) -> torch.Tensor:
        labels = loop.padded([target for _, target in batch], -100)["input_ids"]
        inputs = loop.padded([source for source, _ in batch], tokenizer.pad_token_id)
        loss: torch.Tensor = model(**inputs, labels=labels, use_cache=False).loss
        return loss

    folder.mkdir(parents=True, exist_ok=True)
    (folder / CONTEXT_FILE).write_text("true\n")
    loop.train(model, recipe, batches, loss_of, folder)
