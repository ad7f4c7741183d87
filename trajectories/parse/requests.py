"""Whether a prompt asks for new work."""

from __future__ import annotations

import re

from trajectories.parse.choices import is_substantial

_LONGEST_GIT_PROMPT = 120
_GIT_WORDS = re.compile(r"\b(commit|push|pr|pull request|branch|merge|rebase|ship|squash)\b", re.I)
_FILLER = {
    *("a", "ahead", "all", "also", "an", "and", "as", "branch", "can", "changes", "commit"),
    *("could", "create", "do", "draft", "everything", "feature", "first", "for", "go", "good"),
    *("great", "in", "into", "it", "just", "let", "lets", "looks", "main", "make", "master", "me"),
    *("merge", "new", "nice", "now", "ok", "okay", "on", "onto", "open", "origin", "our", "please"),
    *("pr", "pull", "push", "put", "rebase", "remote", "request", "s", "separate", "ship", "so"),
    *("squash", "thanks", "that", "the", "them", "then", "these", "this", "those", "to", "up"),
    *("us", "we", "work", "yes", "you", "your"),
}


def is_request(prompt: str) -> bool:
    """Whether a prompt asks for something new. "Yes" and "commit this and push" do not."""
    if len(prompt) <= _LONGEST_GIT_PROMPT and _GIT_WORDS.search(prompt):
        return len(set(re.findall(r"[\w/-]+", prompt.lower())) - _FILLER) > 1
    return is_substantial(prompt)
