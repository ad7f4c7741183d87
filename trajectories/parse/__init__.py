"""Pure parsing: tool calls, markers, prompts, relay lines, Markdown and times."""
