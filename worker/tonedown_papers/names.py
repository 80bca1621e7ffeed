"""The papers' served models. Those that `reproduce` trains are named as their strategies and experiments are."""

from tonedown.contract.models import Model

TRANSLATOR, CONCURRENT, MODULAR, STYLED = map(Model[list[str]], ("translator", "concurrent", "modular", "styled"))
FILL = Model[list[list[str]]]("fill")  # the words that CBOW offers, then those that arithmetic does
TRAINED = (FILL, CONCURRENT, MODULAR, STYLED)
