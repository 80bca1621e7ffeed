"""Download a base model, merge its adapter, and save it in the form that its engine reads."""

import json
import shutil
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import transformers
from huggingface_hub.utils.tqdm import enable_progress_bars
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from tonedown.contract.categories import CATEGORIES, CLASSES
from tonedown.contract.errors import Fatal
from tonedown.contract.models import LANGUAGES
from tonedown.serving.members import CONTEXT_FILE, HEAD, LABELS_FILE, Member, Weights, outputs_of
from tonedown.serving.pruning import prune


def pretrained(auto: Any, model: str, revision: str | None, **options: Any) -> Any:
    """Load without running a model's own code. Errors name the model."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    enable_progress_bars()  # downloads only
    try:
        return auto.from_pretrained(model, revision=revision, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        raise Fatal(f"cannot load {model}: {str(error).splitlines()[0]}") from None


def _merged(auto: Any, weights: Weights, **options: Any) -> Any:
    options = {"use_safetensors": True, "ignore_mismatched_sizes": bool(weights.adapter)} | options
    model, report = pretrained(auto, weights.model, weights.revision, output_loading_info=True, **options)
    if weights.adapter:
        from peft import PeftModel

        prune(model, weights.adapter)
        # Flan-T5's embeddings were never tied, though transformers marks every T5's so.
        warnings.filterwarnings("ignore", "Input and output embeddings are no longer tied")
        return PeftModel.from_pretrained(model, str(weights.adapter), torch_device="cpu").merge_and_unload()
    if any("classifier" in name or "score" in name for name in report["missing_keys"]):
        raise Fatal(f"{weights.model} has no trained classifier head, so it needs an adapter")
    return model


def _meanings(member: Member, names: list[str], multi_label: bool) -> dict[str, list[str | None]]:
    """The class and the category to which each output adds. A head adds to no class."""
    mapped = {name: name for name in CLASSES} | {name.lower(): meaning for name, meaning in member.labels.items()}
    meant = [mapped.get(name.lower()) for name in names]
    heads = [name.removeprefix(HEAD) if name.startswith(HEAD) else None for name in names]
    unknown = {name.lower() for name in member.labels} - {name.lower() for name in names}
    if unknown or not any(meant) or not (multi_label or all(a or b for a, b in zip(meant, heads, strict=True))):
        raise Fatal(f"{member.name}: `labels` must map the model's labels, which are {', '.join(names)}")
    classes = [(CATEGORIES[name].label or "neutral") if name in CATEGORIES else name for name in meant]
    named = [
        head or (name if name in CATEGORIES and name not in heads else None)
        for head, name in zip(heads, meant, strict=True)
    ]
    if "insult" not in named:
        named = ["insult" if name == "offensive" else category for name, category in zip(meant, named, strict=True)]
    return {"classes": classes, "categories": named}


def classifier(member: Member) -> tuple[Any, dict[str, Any]]:
    """The member's model, and how to read its logits."""
    our_head = {"id2label": dict(enumerate(outputs_of(member.adapter)))} if member.adapter and not member.labels else {}
    config = pretrained(AutoConfig, member.model, member.revision, **our_head)
    names = [config.id2label[index] for index in range(config.num_labels)]
    multi_label = config.problem_type == "multi_label_classification" or len(names) == 1
    meanings = _meanings(member, names, multi_label)
    if len(member.bias) not in (0, len(names)):
        raise Fatal(f"{member.name}: `bias` needs {len(names)} numbers, one for each of the model's labels")
    bias = member.bias or [0.0] * len(names)
    options = {**meanings, "multi_label": multi_label, "temperature": member.temperature, "bias": bias}
    return _merged(AutoModelForSequenceClassification, member, config=config), options


def _member(member: Member, folder: Path) -> dict[str, Any]:
    model, options = classifier(member)
    model.half().save_pretrained(folder)
    with (folder.parent / "config.pbtxt").open("a") as config:
        config.write(f'parameters {{ key: "{LANGUAGES}" value {{ string_value: "{",".join(member.languages)}" }} }}\n')
    return options | {LANGUAGES: member.languages}


def _labelled(auto: Any, weights: Weights, folder: Path) -> dict[str, Any]:
    labels = json.loads(Path(weights.adapter or weights.model, LABELS_FILE).read_bytes())
    config = pretrained(AutoConfig, weights.model, weights.revision, id2label=dict(enumerate(labels)))
    _merged(auto, weights, config=config).half().save_pretrained(folder)
    return {}


def _similarity(weights: Weights, folder: Path) -> dict[str, Any]:
    _merged(transformers.AutoModel, weights).half().save_pretrained(folder)
    return {}


def to_ctranslate2(weights: Weights, folder: Path, **options: Any) -> None:
    from ctranslate2.converters import TransformersConverter

    merged, converted = folder / "merged", folder / "converted"
    _merged(transformers.AutoModelForSeq2SeqLM, weights, **options).save_pretrained(merged)
    pretrained(AutoTokenizer, weights.model, weights.revision).save_pretrained(merged)
    TransformersConverter(str(merged)).convert(str(converted), quantization="float16")
    for path in converted.iterdir():
        path.rename(folder / path.name)
    shutil.rmtree(merged)
    converted.rmdir()


def _generator(weights: Weights, folder: Path) -> dict[str, Any]:
    to_ctranslate2(weights, folder)
    return {"context": Path(weights.adapter or weights.model, CONTEXT_FILE).exists()}


_CONVERTERS: dict[str, Any] = {
    "member": _member,
    "tagger": partial(_labelled, transformers.AutoModelForTokenClassification),
    "critic": partial(_labelled, AutoModelForSequenceClassification),
    "similarity": _similarity,
    "generator": _generator,
}


def convert(kind: str, weights: Weights, folder: Path) -> dict[str, Any]:
    """Returns the engine's options."""
    options: dict[str, Any] = _CONVERTERS[kind](weights, folder)
    tokenizer = pretrained(AutoTokenizer, weights.model, weights.revision)
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    # Adapters are trained with a space first, so that a text's first word gets the tokens that it has elsewhere.
    return options | {"prefix": " " if weights.adapter else "", "max_tokens": min(tokenizer.model_max_length, 512)}
