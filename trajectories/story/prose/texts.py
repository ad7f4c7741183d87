"""The texts of a session that may hold a decision, and the turns in which they were written."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from trajectories.model import Event
from trajectories.parse.calls.messages import commit_messages
from trajectories.patterns import regex
from trajectories.story.prose.matters import terms_of
from trajectories.story.turns import HANDED_OVER, changed_in_checkout, is_handed_over

_READ_TYPES = frozenset({"prompt", "reply", "decision", "pull_request", "revert", "file_change"})
_READ_KINDS = frozenset({"plan", "commit", "edit"})
_AGENT_FILE = regex(r"/\.claude/(?!worktrees/)")
_CARRY_OUT = regex(
    r"(?i)\W*(?:\w+,? ){0,3}(?:implement|execute|follow|carry out|apply|here(?:'s| is))"
    r" (?:the|this|my|our) (?:\w+ ){0,2}(?:plan|design|spec)\b[^\n?]{0,60}\n"
)


class Turn(Struct, dict=True, eq=False):
    """A prompt and all that the agent did until the next one."""

    number: int
    prompt: Event | None = None
    replies: list[Event] = []
    #: Calls that changed a file of the project or made a commit.
    changes: list[Event] = []
    reverts: list[Event] = []
    following: Turn | None = None

    def and_following(self, count: int) -> Iterator[Turn]:
        """This turn and the next few of its session."""
        turn: Turn | None = self
        for _ in range(count + 1):
            if turn:
                yield turn
                turn = turn.following

    @cached_property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(path for each in self.changes for path in each.files))


class Text(Struct, dict=True, eq=False):
    event: Event
    #: reply, plan, commit, pull_request, prompt or pick.
    origin: str
    markdown: str
    turn: Turn

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms_of(self.markdown)

    @property
    def typed(self) -> bool:
        """Whether these may be a person's words, and not the agent's."""
        if self.origin == "pick":
            return not self.event.as_decision.get("offered")
        is_own_plan = self.origin == "plan" and is_handed_over(self.event)
        return self.event.type == "prompt" and not is_own_plan


def reads(event: Event) -> bool:
    """Whether the reader looks at it. It needs the excerpts of the calls."""
    is_source = event.type in _READ_TYPES or event.kind in _READ_KINDS
    return is_source and "readFrom" not in event.raw


def _took_effect(call: Event) -> bool:
    """A command may fail, or end unseen, after it has made its commit."""
    has_committed = call.outcome == "unknown" or bool(call.as_call.get("commits"))
    return call.outcome == "ok" or (call.kind == "commit" and has_committed)


def _is_change(event: Event) -> bool:
    if event.type != "tool_call" or not _took_effect(event):
        return False
    # An agent in plan mode writes its plan to a file outside the checkout.
    is_edit = event.kind == "edit" and not all(map(_AGENT_FILE.search, event.files))
    return is_edit or event.kind == "commit"


def _is_made_by_command(event: Event, turn: Turn) -> bool:
    """A change to a file that no edit accounts for."""
    is_known = turn.changes and turn.changes[-1].ts == event.ts
    return bool(changed_in_checkout(event)) and not is_known


def written_in(event: Event) -> Iterator[tuple[str, str]]:
    """The origin and the Markdown of each text in it."""
    given = event.excerpt.get("input", "")
    if event.type == "reply":
        yield "reply", event.content
    elif event.type == "prompt":
        if asked := _CARRY_OUT.match(event.content[:300]):
            yield "plan", event.content[asked.end() :].partition(HANDED_OVER)[0]
        else:
            yield "prompt", event.content
    elif event.type == "pull_request":
        yield "pull_request", event.as_pull_request.get("body", "")
    elif event.type == "commit":
        yield "commit", f"{event.content}\n\n{event.as_commit.get('body', '')}"
    elif event.type == "decision":
        if event.as_decision.get("derived") in ("question", "reply"):
            yield "pick", event.content
    elif given and _took_effect(event):
        if event.kind == "plan":
            yield "plan", given
        elif event.kind == "commit":
            yield from (("commit", message) for message in commit_messages(given))


def changes_of(turns: list[Turn]) -> list[Event]:
    return sorted((each for turn in turns for each in turn.changes), key=lambda each: each.ts)


def texts_in(events: Iterable[Event]) -> tuple[list[Text], list[Turn]]:
    texts: list[Text] = []
    turns: list[Turn] = []
    current: dict[str, Turn] = {}
    events = list(events)
    # A subagent's transcript may be imported without its parent's.
    has_lead = any(each.type in ("prompt", "reply") and not each.by_subagent for each in events)
    for event in events:
        is_prompt = event.type == "prompt" and not event.by_subagent
        if is_prompt or event.session not in current:
            turns.append(Turn(len(turns), event if is_prompt else None))
            # A new session may go on from where the last one stopped.
            if before := current.get(event.session) or (turns[-2] if turns[1:] else None):
                before.following = turns[-1]
            current[event.session] = turns[-1]
        turn = current[event.session]
        if _is_change(event) or _is_made_by_command(event, turn):
            turn.changes.append(event)
        elif event.type == "revert":
            turn.reverts.append(event)
        if event.by_subagent and has_lead and event.kind != "commit":
            continue
        if event.type == "reply":
            turn.replies.append(event)
        texts += [Text(event, origin, text, turn) for origin, text in written_in(event) if text]
    return texts, turns
