"""The `tonedown` command, the local stack, doctor and bench."""
