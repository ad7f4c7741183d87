"""A pull request's description, which was written for reviewers and so is quoted as it is."""

from __future__ import annotations

from collections.abc import Iterator

from trajectories.patterns import regex
from trajectories.story.prose.blocks import Block, blocks_in
from trajectories.story.prose.cues import heading_cues

_BOX = regex(r"\[[ xX]\]")
#: A link, or a placeholder for a description that is still to come.
_SAYS_NOTHING = regex(
    r"(?i)(?:(?:closes|fixes|resolves|refs|see):? \S+|https?://\S+|[\w ]{1,40}\.\.\.)\W*$"
)
#: What stands under such a heading reads as well without it.
_PLAIN_HEADINGS = frozenset({"summary", "context", "goal", "cause", "fix", "choice", "files"})
_PLAIN_HEADING = regex(r"(?i)(?:description|what|tl;?dr)\b")


def _is_plain(heading: str) -> bool:
    is_known = not _PLAIN_HEADINGS.isdisjoint(heading_cues(heading))
    return not heading or is_known or bool(_PLAIN_HEADING.match(heading))


def described(markdown: str) -> Iterator[tuple[Block, str]]:
    """Its paragraphs and items, but for checklists and plans for testing, each as a line.

    The first one under a heading such as "Risks" starts with that heading.
    """
    blocks = blocks_in(markdown)
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        kinds = heading_cues(block.heading) | heading_cues(block.section)
        text = block.text
        if "checks" in kinds or _BOX.match(text) or _SAYS_NOTHING.match(text):
            continue
        # What it introduced was code or a table, which is left out.
        if text.endswith(":") and not (following and following.listed and not following.after_gap):
            text = text.rpartition(". ")[0] + "." if ". " in text else ""
        if text:
            is_labelled = block.opens and not _is_plain(block.heading)
            yield block, f"{block.heading}: {text}" if is_labelled else text
