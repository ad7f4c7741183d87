"""Beads issues, through its `bd` command."""

from __future__ import annotations

import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from trajectories.errors import RemoteError
from trajectories.model import Issue
from trajectories.parse.coerce import array, mapping, text_at
from trajectories.plugins import Site
from trajectories.tasks.trackers import is_marked
from trajectories.text import one_line

_ID = re.compile(r"\w[\w.-]*-[a-z0-9]+(?:\.\d+)*", re.I | re.A)
_SECONDS = 15


class _Bead(Struct):
    id: str
    title: str
    description: str | None = None
    acceptance_criteria: str | None = None
    status: str | None = None


def _bd(site: Site, *arguments: str) -> Any:
    try:
        done = subprocess.run(
            ["bd", *arguments, "--json"],
            cwd=site.root,
            env=site.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS,
        )
    except OSError as error:
        raise RemoteError("The `bd` command was not found. Install Beads.") from error
    except subprocess.TimeoutExpired as error:
        raise RemoteError("`bd` did not answer in time. Run `bd doctor`.") from error
    try:
        reply, understood = msgspec.json.decode(done.stdout), True
    except ValueError:
        reply, understood = None, False
    if "schema_version" in mapping(reply):
        reply = reply.get("data", reply)
    problem = mapping(reply).get("error")
    if done.returncode or problem or not understood:
        message = one_line(str(problem or done.stderr or "it printed no JSON")).rstrip(".")
        raise RemoteError(f"`bd` failed ({message}). Check the id with `bd list`.")
    return reply


def _folder(site: Site) -> Path | None:
    return next(filter(Path.is_dir, (site.root / ".beads", site.main / ".beads")), None)


def _exported(site: Site, id: str) -> _Bead | None:
    """The issue as Beads last exported it, which may be stale."""
    if folder := _folder(site):
        with suppress(OSError), (folder / "issues.jsonl").open("rb") as lines:
            for line in lines:
                if id.lower().encode() in line.lower():
                    with suppress(ValueError):
                        bead = msgspec.json.decode(line.decode("utf-8-sig"), type=_Bead)
                        if bead.id.lower() == id.lower():
                            return bead
    return None


def _shown(site: Site, id: str) -> _Bead:
    reply = _bd(site, "show", id)
    try:
        return msgspec.convert(reply[0] if reply and isinstance(reply, list) else reply, _Bead)
    except msgspec.ValidationError as error:
        raise RemoteError(f"`bd` knows no {id}. Check the id with `bd list`.") from error


def _checked(issue: Issue) -> str:
    """An id from an imported file must not become one of `bd`'s options."""
    if not _ID.fullmatch(issue.id):
        raise RemoteError(f"{issue.id} is not a Beads id. Link the issue again.")
    return issue.id


class Beads:
    def parse(self, reference: str, site: Site, *, named: bool) -> Issue | None:
        if not _ID.fullmatch(reference):
            return None
        # An upper-case key is some other tracker's, unless the export lists it.
        if named or (_folder(site) and (reference.islower() or _exported(site, reference))):
            return Issue(system="beads", id=reference)
        return None

    def fetch(self, issue: Issue, site: Site) -> Issue:
        try:
            bead = _shown(site, _checked(issue))
        except RemoteError:
            if not (exported := _exported(site, issue.id)):
                raise
            bead = exported
        criteria = bead.acceptance_criteria and f"Acceptance criteria: {bead.acceptance_criteria}"
        return Issue(
            system="beads",
            id=bead.id,
            title=bead.title,
            description="\n\n".join(filter(None, [bead.description, criteria])),
            state=bead.status or "",
        )

    def publish(self, issue: Issue, body: str, marker: str, site: Site) -> str:
        """Beads cannot edit a comment, so a story that has changed is added as another."""
        comments = array(_bd(site, "comments", _checked(issue)))
        texts = [text_at(comment, "text") for comment in comments]
        if [text.strip() for text in texts if is_marked(text, marker)][-1:] != [body.strip()]:
            with tempfile.TemporaryDirectory() as folder:
                file = Path(folder, "comment.md")
                file.write_text(body, encoding="utf-8")
                _bd(site, "comments", "add", issue.id, "-f", str(file))
        return f"`bd comments {issue.id}`"


tracker = Beads()
