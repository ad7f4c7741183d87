"""The decisions that a person makes by picking one of the options that the agent offers."""

from __future__ import annotations

from trajectories.parse.markdown import sentences
from trajectories.story.prose.blocks import plain
from trajectories.story.prose.cues import Cues, sentence_cues
from trajectories.story.prose.quotes import Quote, quote_of
from trajectories.story.prose.sentences import Sentence, sentences_in
from trajectories.story.prose.texts import Text

#: Questions about how the agent is to go about its work, and not about what it builds.
_about_process = Cues(
    process="""proceed, next, go on, continue, commit, commits, committed, push, branch, worktree,
        pr, prs, pull request, merge, rebase, review, reviewed, findings, plan, planning, research,
        todo, task, discuss, ready, look right, look good, looks good, like to do, want to do,
        want me to, like me to, should i, shall i, bump, subagent, subagents, more questions"""
)


def quotes_in(source: Text) -> list[Quote]:
    pick = source.event.as_decision
    asked = [each for each in sentences(plain(pick.get("question", ""))) if each.endswith("?")]
    chosen, reasoning = plain(pick.get("chosen", "")), plain(pick.get("reasoning", ""))
    # With no description, the answer was typed, and is a remark more often than a choice.
    if not asked or asked[0].count(" ") < 4 or not reasoning or reasoning == chosen:
        return []
    if _about_process(f"{asked[0]} {chosen}"):
        return []
    answer = f"{asked[0]} {chosen.rstrip('.')}."
    run = [Sentence(answer, sentence_cues(answer), refers_back=False)]
    for sentence in sentences_in(reasoning)[:2]:
        if sentence is None:
            break
        run.append(sentence)
    return list(filter(None, [quote_of(source, run, set())]))
