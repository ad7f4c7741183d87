"""Understanding tool calls: what each did, to which files, and how it ended."""
