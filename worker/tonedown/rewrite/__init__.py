"""From flagged texts to suggestions or refusals."""
