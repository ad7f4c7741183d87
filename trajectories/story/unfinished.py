"""What a closing reply or a pull request says is left to do."""

from __future__ import annotations

from trajectories.parse.markdown import sentences
from trajectories.patterns import regex
from trajectories.story.prose.blocks import Block, blocks_in

_MOST_LEFT = 5
_LEFT_HEADING = regex(
    r"(?i)(?:what(?:'s| is)? )?(?:remain(?:s|ing)(?: work| tasks| items| steps)?|left(?: to do)?|"
    r"still (?:to do|open|needed|missing)|next steps?|follow[- ]?ups?|to[- ]?dos?|out of scope|"
    r"not (?:yet )?(?:done|implemented|addressed|included|covered)|future work|deferred|"
    r"known (?:issues|limitations|gaps))(?: \(.*\))?:?"
)
_LEFT_LABEL = regex(r"(?i)^(?:(?:still to do|left to do|remaining work|to-?do|follow-up):|\[ \]) ")
_LEFT_SENTENCE = regex(
    r"(?i)\b(?:still needs? to be|(?:is|are) not yet (?:implemented|done|supported|covered)|"
    r"(?:for|in|as) a (?:follow-up|(?:separate|later) (?:PR|change))|remains? to be done)\b"
)
_CHORE_OR_TALK = regex(
    r"(?i)\b(?:commit|push|merge|PR|pull request|review|let me|want me|you)\b|^\W*/|^To |[?:]$"
)


def _left_in(block: Block, ended: set[str]) -> list[str]:
    """`ended`: the headings whose list has ended, at code or a rule."""
    said = sentences(block.text)
    if block.after_gap and not block.opens:
        ended.add(block.heading)
    is_headed = _LEFT_HEADING.fullmatch(block.heading) and block.heading not in ended
    if is_headed or _LEFT_HEADING.fullmatch(block.lead_in):
        return [] if _CHORE_OR_TALK.search(said[0]) or said[0].count(" ") < 2 else said[:1]
    is_task = block.text.startswith("[ ]")
    told = (each for each in said if _LEFT_LABEL.match(each) or _LEFT_SENTENCE.search(each))
    return [each for each in told if not is_task and each[-1] not in "?:"]


def left_in(text: str) -> list[str]:
    """What it says is still to be done, apart from committing and merging."""
    ended: set[str] = set()
    found = (each for block in blocks_in(text) for each in _left_in(block, ended))
    return [_LEFT_LABEL.sub("", each) for each in found][:_MOST_LEFT]
