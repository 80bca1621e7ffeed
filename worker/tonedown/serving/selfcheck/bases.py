"""Random stand-ins for the shipped base models, in their real shapes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomlkit
import torch
import transformers
from tokenizers import ByteLevelBPETokenizer, processors

from tonedown.serving import members

_NARROW = {"model_type": "bert", "hidden_size": 384, "intermediate_size": 1536}
_WIDE = {"max_position_embeddings": 514, "type_vocab_size": 1}
# What differs from the library's defaults. A shipped model that is missing here fails a test.
SHAPES: dict[str, dict[str, Any]] = {
    "sentence-transformers/all-MiniLM-L6-v2": _NARROW | {"num_hidden_layers": 6},
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": _NARROW | {"vocab_size": 250_037},
    "FacebookAI/roberta-base": _WIDE | {"model_type": "roberta"},
    "distilbert/distilroberta-base": _WIDE | {"model_type": "roberta", "num_hidden_layers": 6},
    "sentence-transformers/paraphrase-multilingual-mpnet-base-v2": _WIDE
    | {"model_type": "xlm-roberta", "vocab_size": 250_002},
    "HuggingFaceTB/SmolLM2-360M-Instruct": {
        "model_type": "llama",
        "vocab_size": 49_152,
        "hidden_size": 960,
        "intermediate_size": 2_560,
        "num_attention_heads": 15,
        "num_key_value_heads": 5,
        "tie_word_embeddings": True,
    },
}


def _tokenizer(texts: Sequence[str]) -> Any:
    """Return a byte-level BPE, so that tokenising costs what it really does."""
    words, special = ByteLevelBPETokenizer(), ["<s>", "<pad>", "</s>"]
    words.train_from_iterator(texts, 20_000, show_progress=False, special_tokens=special)
    words.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=words._tokenizer, pad_token="<pad>")


def write(folder: Path, texts: Sequence[str]) -> Path:
    """Write the stand-ins, and return a members file that puts the shipped adapters on them."""
    file, tokenizer = members.read(None), _tokenizer(texts)
    torch.manual_seed(0)
    transformers.logging.disable_progress_bar()
    for weights in [*file.member, *file.others.values()]:
        if not (base := folder / weights.model).exists():
            config = transformers.AutoConfig.for_model(**SHAPES[weights.model])
            auto: Any = transformers.AutoModelForCausalLM if config.model_type == "llama" else transformers.AutoModel
            auto.from_config(config).half().save_pretrained(base)
            tokenizer.save_pretrained(base)
        weights.model, weights.revision = str(base), None
    (path := folder / members.FILE_NAME).write_text(tomlkit.dumps(file.model_dump(mode="json", exclude_none=True)))
    return path
