"""Posts in, verdicts and rewrites out: the one path that every front door shares."""
