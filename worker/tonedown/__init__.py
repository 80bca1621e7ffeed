"""Tonedown's interface is its topics, its settings and its commands. Every module in this package is private."""
