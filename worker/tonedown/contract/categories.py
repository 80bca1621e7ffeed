"""What a post can be found to be. Every other module takes the names from here."""

from typing import Literal, get_args

# The classes of the softmax, mildest first.
Label = Literal["neutral", "offensive", "hate"]
CLASSES: tuple[Label, ...] = get_args(Label)
