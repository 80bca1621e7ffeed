"""One engine for each kind of model. This folder's contents are part of every model's version."""
