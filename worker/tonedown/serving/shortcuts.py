"""What serving and training both know about the hardware and about BERT's shape."""

from typing import Any

import torch


def best_dtype(device: str) -> torch.dtype:
    if device != "cpu":
        return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def read_first_token_only(model: Any) -> None:
    """A BERT classifier reads one token of its last layer, so drop the others as soon as attention has seen them."""
    if model.config.model_type in ("bert", "roberta", "xlm-roberta"):
        after_attention = model.base_model.encoder.layer[-1].attention.output
        after_attention.register_forward_pre_hook(lambda _, states: tuple(state[:, :1] for state in states))
