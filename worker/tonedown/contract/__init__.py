"""What every other layer agrees on: messages, categories, policy, settings, errors, and the interface to the models."""
