"""One document in `trail`'s format as a `Story`, allowing for the mistakes of hand-made files."""

from __future__ import annotations

import re
from collections import Counter

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from trajectories.errors import BadInput
from trajectories.model import (
    STRUCTURAL_TYPES,
    Chapter,
    Commit,
    Decision,
    Detail,
    Event,
    Issue,
    Json,
    Participant,
    Retrospective,
    Story,
    Tokens,
    Trajectory,
    event_id,
    short_hash,
)
from trajectories.parse.coerce import decision_from, items, mapping, text, texts, typed
from trajectories.story.record_format import (
    DOUBLED,
    EVENT_KEY,
    NOT_GIVEN,
    NOT_GIVEN_TAG,
    SIGNIFICANCES,
    STORY_KEY,
    TRAIL,
    TRAJECTORY_ID,
)
from trajectories.times import from_stamp

_EVENT_ID = re.compile(r"evt_[A-Za-z0-9_]{1,64}")
_STATUSES = ("active", "completed", "abandoned")
#: Hand-made files vary their letter case. Any other type is kept as it comes.
_USUAL_TYPES = ("decision", "note", "error", "prompt", "finding", "reflection")
#: A call's numbers, which another tool may have rewritten as "21" or 21.0.
_NUMBERS: dict[str, type] = {
    **dict.fromkeys(("added", "removed", "durationMs", "exitCode"), int),
    "lines": list[list[int]],
}


class _Extension(Struct, rename="camel"):
    """What our own exports keep under `STORY_KEY`."""

    detail: Detail = "full"
    trajectory: Json = {}
    title_sources: dict[str, str] = {}
    subjects: dict[str, str] = {}
    tokens: dict[str, Tokens] = {}


def trajectory_id(written: str) -> str:
    """The id itself where it is a valid one, else a valid one derived from it."""
    return written if TRAJECTORY_ID.fullmatch(written) else f"traj_{short_hash(written)}"


def _split_tags(value: object) -> tuple[list[str], set[str]]:
    """The real tags, and the fields that the others say nobody gave."""
    tags = texts(value)
    gaps = {tag.removeprefix(NOT_GIVEN_TAG) for tag in tags if tag.startswith(NOT_GIVEN_TAG)}
    return [tag for tag in tags if not tag.startswith(NOT_GIVEN_TAG)], gaps


def _given(fields: Json, gaps: set[str]) -> Json:
    return {name: each for name, each in fields.items() if name not in gaps or each != NOT_GIVEN}


def _decision(fields: Json) -> Decision:
    """Exactly as written where it has the format's shape, else as well as it can be read."""
    alternatives = [
        {"option": each} if isinstance(each, str) else each
        for each in items(fields.get("alternatives"))
    ]
    exact = {"question": "", **fields, "alternatives": alternatives}
    if "chosen" in fields and (decision := typed(exact, Decision)):
        return decision
    try:
        return replace(decision_from(fields), derived=text(fields.get("derived")))
    except BadInput:
        return Decision(question=" ".join(texts(fields)))


def _as_decision(event: Event) -> Event:
    """With a `raw` that every reader can rely on. A bare line of text is its own question."""
    stated = text(*map(event.raw.get, ("question", "title", "chosen")))
    decision = _decision(event.raw | {"question": stated or event.content})
    others = {
        name: each for name, each in event.raw.items() if name not in Decision.__struct_fields__
    }
    event.raw = msgspec.to_builtins(decision) | others
    if event.source == TRAIL and event.content == f"{decision.question}: {decision.question}":
        event.content, event.raw[DOUBLED] = decision.question, True
    return event


def _confidence(value: object) -> float | None:
    number = typed(value, float)
    return number if number is not None and 0 <= number <= 1 else None


def _trail_fields(document: Json) -> Json:
    trace = {name: text(each) for name, each in mapping(document.get("_trace")).items()}
    fields = {
        "workflowId": text(document.get("workflowId")),
        "timeSpent": text(mapping(document.get("retrospective")).get("timeSpent")),
        "_trace": trace.get("startRef") and trace,
    }
    return {name: each for name, each in fields.items() if each}


class TrailParser:
    """Raises `BadInput` if it is no trajectory. `problems` names the parts that were left out."""

    def __init__(self, document: Json) -> None:
        self.document = document
        self.problems: list[str] = []
        self.tags, self.gaps = _split_tags(document.get("tags"))
        self.extension = typed(document.get(STORY_KEY), _Extension) or _Extension()
        self._seen: Counter[tuple[str, ...]] = Counter()
        self.trajectory = self._trajectory()

    def story(self) -> Story:
        document = self.document
        commits = [
            mapping(each) or {"sha": each} for each in items(document.get("commits")) if each
        ]
        shas = filter(None, (text(each.get("sha"), each.get("hash")) for each in commits))
        return Story(
            trajectory=self.trajectory,
            detail=self.extension.detail,
            project=text(document.get("projectId")),
            agents=[self._agent(each) for each in items(document.get("agents"))],
            chapters=self._chapters(),
            retrospective=self._retrospective(),
            commits=[Commit(sha, self.extension.subjects.get(sha, "")) for sha in shas],
            files=texts(document.get("filesChanged") or document.get("artifacts")),
            tokens=self.extension.tokens,
        )

    def _fields(self, value: object, lone_text: str) -> Json:
        """An object without its placeholders. Text in its place is taken as one field."""
        return _given(mapping(value), self.gaps) or {lone_text: text(value)}

    def _time(self, fields: Json, name: str) -> int | None:
        written = fields.get(name)
        ts = from_stamp(written) or None
        if ts is None and written not in (None, ""):
            self.problems.append(f"{name} {written!r:.60} is not an ISO time, so it was left out.")
        return ts

    def _trajectory(self) -> Trajectory:
        document = self.document
        if not document.keys() & {"task", "chapters"}:
            raise BadInput("It is not a trajectory: it has no `task` and no `chapters`.")
        if (typed(document.get("version"), int) or 1) > 1:
            raise BadInput("Its `version` is newer than 1. Upgrade trajectory.")
        started_at = from_stamp(document.get("startedAt"))
        if not started_at:
            written = document.get("startedAt")
            raise BadInput(f"startedAt is {written!r:.60}. Write it like 2026-03-14T09:00:00Z.")
        task = self._fields(document.get("task"), "title")
        title = text(document.get("title"), task.get("title"))
        completed_at = self._time(document, "completedAt")
        status = text(document.get("status")).strip().lower()
        usual = "completed" if completed_at else "active"
        source = mapping(task.get("source"))
        issue = Issue(
            system=text(source.get("system"), "plain"),
            id=text(source.get("id")),
            url=text(source.get("url")),
        )
        stated = {
            "id": trajectory_id(text(document.get("id"), f"{started_at} {title}")),
            "status": status if status in _STATUSES else usual,
            "started_at": started_at,
            "completed_at": completed_at,
            "description": text(task.get("description")),
            "tags": self.tags,
        }
        given = {"title": title, "title_source": "given", "named": True}
        ours = {"title": title} | self.extension.trajectory if STORY_KEY in document else given
        stated["last_at"] = from_stamp(ours.get("last_at"))
        trajectory = typed(ours | stated, Trajectory) or msgspec.convert(given | stated, Trajectory)
        trajectory.issues = trajectory.issues or ([issue] if issue.id else [])
        trajectory.extra.pop(TRAIL, None)
        if trail_fields := _trail_fields(document):
            trajectory.extra[TRAIL] = trail_fields
        return trajectory

    def _agent(self, value: object) -> Participant:
        fields = self._fields(value, "name")
        return Participant(
            name=text(fields.get("name")),
            role=text(fields.get("role")),
            joined_at=self._time(fields, "joinedAt") or self.trajectory.started_at,
            left_at=self._time(fields, "leftAt"),
        )

    def _chapters(self) -> list[Chapter]:
        written = [self._fields(each, "title") for each in items(self.document.get("chapters"))]
        # Hand-made files list these at the top.
        top_level = items(self.document.get("events")) + [
            {"type": "decision", "content": _decision(raw).sentence, "raw": raw}
            | {"ts": raw.get("timestamp")}
            for each in items(self.document.get("decisions"))
            for raw in [self._fields(each, "question")]
        ]
        chapters: dict[str, Chapter] = {}
        for fields in written + (
            [{"title": "Decisions", "events": top_level}] if top_level else []
        ):
            title = text(fields.get("title"), fields.get("phase"))
            id = text(fields.get("id"))
            if not re.fullmatch(r"[\w.:-]{1,100}", id) or id in chapters:
                id = f"ch_{short_hash(self.trajectory.id, title, str(len(chapters)))}"
            given = "" if STORY_KEY in self.document else "given"
            chapter = chapters[id] = Chapter(
                id=id,
                title=title,
                agent=text(fields.get("agentName"), fields.get("agent")),
                started_at=self._time(fields, "startedAt") or self.trajectory.started_at,
                ended_at=self._time(fields, "endedAt"),
                title_source=self.extension.title_sources.get(id, given),
            )
            events = (self._event(each, chapter) for each in items(fields.get("events")))
            chapter.events = [event for event in events if event]
        return list(chapters.values())

    def _event(self, value: object, chapter: Chapter) -> Event | None:
        tags, gaps = _split_tags(mapping(value).get("tags"))
        fields = _given(mapping(value), gaps) or {"content": value}
        content = text(fields.get("content"), fields.get("text"), fields.get("description"))
        raw = fields.get("raw")
        raw = dict(raw) if isinstance(raw, dict) else {} if raw is None else {"value": raw}
        if not (content or raw):
            self.problems.append(f"An event of the chapter {chapter.title!r:.60} has no content.")
            return None
        if "confidence" in fields:
            raw.setdefault("confidence", fields["confidence"])
        significance = text(fields.get("significance")).strip().lower()
        if significance not in ("", *SIGNIFICANCES):
            tags, significance = [*tags, significance], ""
        ts = self._time(fields, "ts") or from_stamp(fields.get("timestamp")) or chapter.started_at
        type = text(fields.get("type"), "note")
        if (usual := type.strip().lower()) in _USUAL_TYPES:
            type = usual
        stated = {
            "ts": ts,
            # The store would take these for its own bookkeeping, and not list them.
            "type": f"{TRAIL}_{type}" if type in STRUCTURAL_TYPES else type,
            "content": content,
            "trajectory": self.trajectory.id,
            "tags": tags,
            "source": text(fields.get("source")),
            **({"significance": significance} if significance else {}),
        }
        event = typed(mapping(raw.pop(EVENT_KEY, None)) | stated, Event)
        if event is None or not all(map(_EVENT_ID.fullmatch, [event.id, *event.parents])):
            # The id stays the same when the file gains events. Identical events are numbered.
            key = (self.trajectory.id, str(ts), type, content)
            self._seen[key] += 1
            id = event_id("imported", *key, str(self._seen[key]))
            event = msgspec.convert(stated | {"id": id, "agent": chapter.agent}, Event)
            event.chapter, event.source = chapter.id, event.source or TRAIL
        if event.kind:
            raw |= {
                name: value
                for name, shape in _NUMBERS.items()
                if (value := typed(raw.get(name), shape)) is not None
            }
        event.raw = raw
        if event.type == "commit":
            raw |= {name: text(raw[name]) for name in ("sha", "replaces") if name in raw}
        return _as_decision(event) if event.type == "decision" else event

    def _retrospective(self) -> Retrospective | None:
        written = self.document.get("retrospective")
        if not (written or text(self.document.get("summary"))):
            return None
        fields = self._fields(written, "summary") if written else self.document | {"decisions": []}
        unchosen = {"chosen": ""} if "chosen" in self.gaps else {}
        decisions = (
            _decision(unchosen | self._fields(each, "question"))
            for each in items(fields.get("decisions"))
        )
        return Retrospective(
            summary=text(fields.get("summary")),
            approach=text(fields.get("approach")),
            decisions=list(decisions),
            challenges=texts(fields.get("challenges")),
            learnings=texts(fields.get("learnings")),
            suggestions=texts(fields.get("suggestions")),
            confidence=None if "confidence" in self.gaps else _confidence(fields.get("confidence")),
            derived=fields.get("derived") is True,
            model_written=fields.get("modelWritten") is True,
            outdated=fields.get("outdated") is True,
        )
