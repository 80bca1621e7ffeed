"""Kafka, Triton, Redis and the log."""
