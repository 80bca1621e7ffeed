"""Corpora, evaluation and training. It adds the commands `train` and `evaluate`."""
