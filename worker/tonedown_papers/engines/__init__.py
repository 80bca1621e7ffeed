"""The engines of the papers' strategies. They run inside Triton, so they need the extra `serve` and no more."""
