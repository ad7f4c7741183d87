"""A trajectory as a story: assembled, folded, and written to or read from a file."""
