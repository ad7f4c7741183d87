"""Prompts that answer the question at the end of the agent's last reply."""

from __future__ import annotations

import msgspec

from trajectories.model import Event, event_id
from trajectories.parse.choices import closing_question, is_substantial, may_answer, picked_option
from trajectories.store import events, recent
from trajectories.store.log import Store


def link_to_question(store: Store, prompt: Event) -> Event | None:
    """Store the question with the prompt. Returns a new decision if the prompt picks an option."""
    # The text is checked first, because a query makes the log write what it has buffered.
    reply = recent.reply_before(store, prompt) if may_answer(prompt.content) else None
    if reply is None:
        return None
    decision = picked_option(reply.content, prompt.content)
    question = closing_question(reply.content) or (decision.question if decision else "")
    if question and (decision or not is_substantial(prompt.content)):
        events.amend(store, prompt, {"raw": {"question": question}}, [reply.id])
    id = event_id("decision", prompt.id)
    if not decision or events.by_id(store, [id]):
        return None
    return Event(
        id=id,
        ts=prompt.ts,
        type="decision",
        content=decision.sentence,
        significance="high",
        raw=msgspec.to_builtins(decision),
        parents=[prompt.id, reply.id],
    )
