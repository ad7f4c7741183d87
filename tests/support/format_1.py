"""The files that the first release wrote. tests/format_1/README.md says what they hold."""

import json
import os
import sqlite3
import tarfile
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "format_1"
WRITTEN_IN = "/tmp/format-1".ljust(80, "_")


@contextmanager
def unpacked():
    """A new folder with the files, as if they had been written there.

    Its path is as long as the original, so replacing one with the other keeps the databases
    valid, and the stored positions in transcripts too.
    """
    with tempfile.TemporaryDirectory() as parent:
        root = Path(f"{os.path.realpath(parent)}/_".ljust(len(WRITTEN_IN), "_"))
        assert len(bytes(root)) == len(WRITTEN_IN), "Set TMPDIR to a shorter path."
        with tarfile.open(FOLDER / "files.tar.xz") as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(root)
        for path in root.rglob("*"):
            if path.is_file() and WRITTEN_IN.encode() in (content := path.read_bytes()):
                path.write_bytes(content.replace(WRITTEN_IN.encode(), bytes(root)))
        # Format 1 knows a repository by an inode and a file's time, which unpacking changes.
        git = root / "shop" / ".git"
        stamp = f"{git.stat().st_ino}:{(git / 'description').stat().st_mtime_ns}"
        for path in root.glob("data/projects/*/project*.json"):
            path.write_text(json.dumps(json.loads(path.read_text()) | {"stamp": stamp}))
        yield root


def records(data, folder="projects/*"):
    """The rows of the log, by id. docs/data.md gives users this table."""
    (path,) = data.glob(f"{folder}/log.sqlite")
    columns = "id, kind, key, ts, audience, rank, trajectory, session, parents, body, excerpt"
    with closing(sqlite3.connect(path)) as db:
        db.row_factory = sqlite3.Row
        return {row["id"]: dict(row) for row in db.execute(f"SELECT {columns} FROM record")}


def events(repo, trajectory):
    """What `show` gives of each event, by id."""
    shown = {}
    for chapter in repo.json("show", trajectory, "--detail", "full")["chapters"]:
        for event in chapter["events"]:
            own = event["raw"]["_event"]
            fields = {name: event[name] for name in ("ts", "type", "content")}
            shown[own["id"]] = fields | {
                name: own[name] for name in ("agent", "excerpt") if name in own
            }
    return shown


def replay_payloads(repo, root):
    """Record the saved hook payloads in an empty data folder. Returns the records."""
    data = root / "replayed"
    data.mkdir(0o700)
    (root / "payloads").rename(data / "spool")
    for transcript in root.glob("home/.claude/projects/*/*.jsonl"):
        transcript.unlink()
    repo.run("list", env={"TRAJECTORY_HOME": str(data)})
    return records(data)
