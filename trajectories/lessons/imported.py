"""Lessons from elsewhere, which are only ever proposals."""

from __future__ import annotations

from trajectories.lessons import similarity, writing
from trajectories.lessons.model import KINDS, TEXT_LIMIT, Support, spelled
from trajectories.model import Proposal
from trajectories.project import Project
from trajectories.redact import PRIVATE
from trajectories.store import events
from trajectories.text import one_line


def keep(
    project: Project, proposal: Proposal, source: str = "import", trajectory: str = ""
) -> bool | None:
    """Whether it is new. None if it is private or was forgotten."""
    store, clean = project.store, project.redactor.text
    text = one_line(clean(proposal.text), TEXT_LIMIT)
    if not text.replace(PRIVATE, "").strip():
        return None
    kind = spelled(proposal.kind)
    cited = next(iter(events.by_id(store, proposal.evidence).values()), None)
    support = Support(
        source=source,
        by=one_line(clean(proposal.origin), 100),
        event=cited.id if cited else "",
        trajectory=cited.trajectory if cited else trajectory,
        text=text,
        kind=kind if kind in KINDS else similarity.kind_of(text),
        key=one_line(clean(proposal.key), 100).lower(),
        files=writing.files_in(project, text),
    )
    with store.transaction():
        before = store.last_seq
        id = writing.propose(project, support, project.now())
        records = store.records([id])[id]
    return all(record.seq > before for record in records) if records else None
