"""Reading text in any language: cleaning, windows, terms, and offsets back into the original."""
