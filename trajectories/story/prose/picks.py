"""The decisions that a person makes by picking one of the options that the agent offers."""

from __future__ import annotations

from itertools import takewhile

from trajectories.parse.markdown import sentences
from trajectories.story.prose.blocks import Block, plain
from trajectories.story.prose.cues import Cues, sentence_cues
from trajectories.story.prose.sentences import sentences_in
from trajectories.story.prose.statements import Statement
from trajectories.story.prose.texts import Text

#: Questions about how the agent is to go about its work, and not about what it builds.
_about_process = Cues(
    process="""proceed, next, go on, continue, commit, commits, committed, push, branch, worktree,
        pr, prs, pull request, merge, rebase, review, reviewed, findings, plan, planning, research,
        todo, task, discuss, ready, look right, look good, looks good, like to do, want to do,
        want me to, like me to, reproduce, bump, subagent, subagents, more questions"""
)


def statements_in(source: Text) -> list[Statement]:
    """The question, the answer and its reason are quoted together or not at all."""
    pick = source.event.as_decision
    asked = [each for each in sentences(plain(pick.get("question", ""))) if each.endswith("?")]
    chosen, reasoning = plain(pick.get("chosen", "")), plain(pick.get("reasoning", ""))
    # An answer that was typed, and not picked, is a remark more often than a choice.
    is_picked = pick.get("offered") or pick.get("derived") == "reply"
    if not asked or not (is_picked or reasoning not in ("", chosen)):
        return []
    if _about_process(f"{asked[0]} {chosen}") or asked[0].startswith(("But ", "And ", "Or ")):
        return []
    why = list(takewhile(bool, sentences_in(reasoning[:1].upper() + reasoning[1:])[:2]))
    answer = f"{asked[0]} {chosen.rstrip('.')}"
    others = [each.get("option", "") for each in pick.get("alternatives", [])]
    # With no reason, the other options are all that shows what the choice was about.
    answer += f" (not {' or '.join(others)})." if others and not why else "."
    text = " ".join([answer, *(each.text for each in why if each)])
    block = Block(text, "", "", "", listed=False, opens=True, after_gap=False)
    cues = sentence_cues(text) | {"choice"}
    return [Statement(text, cues, False, source=source, number=0, block=block, place=frozenset())]
