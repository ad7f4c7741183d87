"""What a person typed is on the disk before the command says so."""

import shutil
import subprocess

import pytest

from tests.support.repos import COMMAND
from trajectories import api


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_the_journal_is_synced_before_the_answer(repo, tmp_path):
    # While this process has the log open, as the worker would, closing it syncs nothing.
    api.new(repo.project(), "Export")
    trace = ["strace", "-y", "-o", tmp_path / "calls", "-e", "trace=fsync,fdatasync,write,pwrite64"]
    subprocess.run(
        [*trace, COMMAND, "decision", "Format", "--chosen", "CSV"], cwd=repo.root, check=True
    )
    before, said, _ = (tmp_path / "calls").read_text().partition('"Recorded')
    assert said and "sync(" in [line for line in before.splitlines() if "-wal>" in line][-1]


def test_only_a_transaction_that_may_wait_is_synced(repo):
    store = repo.project().store
    levels = []
    for wait in (None, 1):
        with store.transaction(wait):
            levels.append(store.value("PRAGMA synchronous"))
    assert levels == [2, 1]
