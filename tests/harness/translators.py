"""Tiny translators, trained here in seconds. Their way back puts in the "slow" that a sentence lacks."""

import json
import random

import sentencepiece
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import AutoConfig, AutoModelForSeq2SeqLM, MarianTokenizer, PreTrainedTokenizerFast

from harness.corpora import FRAMES

_WORDS = sorted({word for frame in FRAMES for word in frame.format("idiot slow").split()})
_CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопщрстувшжыз")


def _french(text):
    return " ".join(f"le{word}" for word in text.split())


def _russian(text):
    return text.translate(_CYRILLIC)


def _pairs(foreign, out="", back=""):
    for frame in FRAMES:
        for word in ("idiot", "slow", ""):
            text = " ".join(frame.format(word).split())
            yield out + text, foreign(text)
            yield back + foreign(text), frame.format(word or "slow")


def _train(config, tokenizer, pairs, folder, steps):
    torch.manual_seed(0)
    model, rng = AutoModelForSeq2SeqLM.from_config(config), random.Random(0)
    optimizer = torch.optim.Adam(model.parameters(), 1e-2 if config.model_type == "t5" else 4e-3, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.1, steps)
    for _ in range(steps):
        sources, targets = map(list, zip(*rng.sample(pairs, 24), strict=True))
        labels = tokenizer(text_target=targets, padding=True, return_tensors="pt")
        optimizer.zero_grad()
        inputs = tokenizer(sources, padding=True, return_tensors="pt")
        model(**inputs, labels=labels.input_ids.masked_fill(labels.attention_mask == 0, -100)).loss.backward()
        model.get_input_embeddings().weight.grad[config.pad_token_id] = 0
        optimizer.step()
        schedule.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def t5(folder):
    """It is told its direction."""
    prompts = "translate English to French: ", "translate French to English: "
    words = ["<pad>", "</s>", "<unk>", *_WORDS, *map(_french, _WORDS), *sorted({*"".join(prompts).lower().split()})]
    inner = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "<unk>"))
    inner.normalizer = normalizers.Sequence([normalizers.Lowercase(), normalizers.Replace(",", "")])
    inner.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    inner.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=inner, pad_token="<pad>", eos_token="</s>", unk_token="<unk>")
    shape = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 4, "dropout_rate": 0.0}
    config = AutoConfig.for_model("t5", vocab_size=len(words), decoder_start_token_id=0, **shape)
    return _train(config, tokenizer, [*_pairs(_french, *prompts)], folder, 300)


def marian(folder):
    """With the files, and the place for padding, that Helsinki-NLP's have."""
    folder.mkdir()
    pairs, pieces = [*_pairs(_russian)], folder / "pieces.spm"
    with pieces.open("wb") as file:
        options = {"model_type": "word", "vocab_size": 2 * len(_WORDS) + 3, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=(a for a, _ in pairs), model_writer=file, **options)
    words = ["</s>", "<unk>", *(f"▁{form}" for word in _WORDS for form in (word, _russian(word))), "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({word: index for index, word in enumerate(words)}))
    tokenizer, last = MarianTokenizer(str(pieces), str(pieces), str(folder / "vocab.json")), len(words) - 1
    sizes = {"layers": 1, "attention_heads": 4, "ffn_dim": 64}
    shape = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    shape |= {"d_model": 32, "dropout": 0.0, "scale_embedding": True, "init_std": 0.1}
    config = AutoConfig.for_model(
        "marian", vocab_size=len(words), pad_token_id=last, decoder_start_token_id=last, **shape
    )
    return _train(config, tokenizer, pairs, folder, 300)
