"""From a record, or a file's row, to a post."""
