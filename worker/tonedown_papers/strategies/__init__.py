"""The papers' rewriters. Workers import these, so they need no extra."""
