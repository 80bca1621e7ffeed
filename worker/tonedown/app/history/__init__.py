"""Questions about what has been decided, answered from the topics."""
