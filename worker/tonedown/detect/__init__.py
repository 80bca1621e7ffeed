"""From texts to judgements."""
