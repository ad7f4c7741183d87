"""Shell completion."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.repos import COMMAND
from trajectories import api
from trajectories.cli.completion import complete
from trajectories.cli.invocation import Capture, Invocation

TITLE = "Fix: $(touch ran) `touch ran`"
#: Each loads the script and prints what it offers for `trajectory switch traj`.
SESSIONS = {
    "bash": """eval "$(trajectory completion bash)"
        COMP_WORDS=(trajectory switch traj) COMP_CWORD=2; _trajectory; echo "${COMPREPLY[@]}" """,
    "zsh": """compdef() { }; compset() { }; _describe() { print -rl -- "${(@P)3}" }
        eval "$(trajectory completion zsh)"
        words=(trajectory switch traj) CURRENT=3; _trajectory""",
    "fish": "trajectory completion fish | source; complete -C 'trajectory switch traj'",
}


def test_commands_flags_choices_and_ids_are_offered(repo, project):
    older, newer = (api.new(project, title).trajectory.id for title in ("Older", "Newer"))
    lesson = api.remember(project, "Prices are in cents")
    call = Invocation(cwd=repo.root, env=os.environ, out=Capture(), err=Capture())

    def offered(line):
        return [each.partition("\t")[0] for each in complete(call, line.split(" "))]

    assert set(offered("comp")) == {"complete", "completion"}
    assert offered("worker sto") == ["stop"]
    assert offered("ui --no") == ["--no-open"]
    assert offered("export --format ht") == offered("export --format=ht") == ["html"]
    assert offered("export --detail = f") == ["full"]
    assert complete(call, ["show", ""]) == [f"{newer}\tNewer", f"{older}\tOlder"]
    assert offered(f"export -f json {older[:-1]}") == offered(f"note --id {older[:-1]}") == [older]
    assert offered("lessons ") == offered("show les_") == [lesson.id]
    assert offered(f"show {older} ") == offered("export -o ") == offered("nothing ") == []


@pytest.mark.parametrize("shell", SESSIONS)
def test_a_shell_gets_ids_and_never_runs_a_title(repo, project, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed.")
    id = api.new(project, TITLE).trajectory.id
    env = repo.environment({"PATH": f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"})
    words = [shell, "-c", SESSIONS[shell]]
    done = subprocess.run(words, cwd=repo.root, env=env, capture_output=True, text=True)
    meanings = {"bash": "", "zsh": ":" + TITLE.replace(":", "\\:"), "fish": f"\t{TITLE}"}
    assert (done.stdout, done.stderr) == (f"{id}{meanings[shell]}\n", "")
    assert not (repo.root / "ran").exists()
