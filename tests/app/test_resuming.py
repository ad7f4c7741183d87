import shlex

import pytest

from tests.support.repos import Repo


def worked(repo, request):
    session = repo.session()
    session.prompt(request)
    session.stop()
    return session


def test_show_and_search_give_the_command_while_the_transcript_exists(repo):
    repo.run("new", "Fix addition")
    first, second = worked(repo, "Make overflow saturate"), worked(repo, "Document rounding")

    [hit] = repo.json("search", "overflow")
    assert hit["resume"] == f"claude --resume {first.id}"
    assert f"Resume: claude --resume {first.id}\n" in repo.run("search", "overflow").stdout
    assert f"claude --resume {first.id}\n" in repo.run("show", hit["eventId"]).stdout
    assert f"claude --resume {second.id}\n" in repo.run("show").stdout
    assert repo.json("show")["resume"] == f"claude --resume {second.id}"
    assert repo.json("show", hit["eventId"])["resume"] == hit["resume"]
    assert "resume" not in repo.json("show", "--detail", "story")

    second.transcript.unlink()
    assert f"claude --resume {first.id}\n" in repo.run("show").stdout
    first.transcript.unlink()
    assert "--resume" not in repo.run("show").stdout + repo.run("search", "overflow").stdout


def test_from_another_project_the_command_changes_folder_first(repo, tmp_path):
    other = Repo.create(tmp_path / "it's $(here) [b]`now`")
    session = worked(other, "Make overflow saturate")

    [hit] = repo.json("search", "overflow", "--all-projects")

    assert shlex.split(hit["resume"]) == [
        "cd",
        str(other.root),
        "&&",
        "claude",
        "--resume",
        session.id,
    ]


@pytest.mark.parametrize("name", ["one\ntwo", "a\x1b[2Kb", "a\\'; echo b"])
def test_a_folder_that_cannot_be_pasted_as_text_gets_no_command(repo, tmp_path, name):
    worked(Repo.create(tmp_path / name), "Make overflow saturate")

    [hit] = repo.json("search", "overflow", "--all-projects")

    assert not hit.get("resume")
