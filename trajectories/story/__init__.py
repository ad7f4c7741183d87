"""A trajectory as a story: assembled, arranged for reading, and written to or read from a file."""
