"""Check and time the engines on a device, with no download: the shipped adapters on bases of random weights."""
