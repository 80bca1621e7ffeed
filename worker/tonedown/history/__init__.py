"""Read what the topics hold: verdicts, rewrites, feedback and erasures. The commands and the desk share this."""
