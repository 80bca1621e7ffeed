"""The two papers' experiments, strategies and engines. It adds the command `reproduce`."""
