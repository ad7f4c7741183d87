import shlex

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

    second.transcript.unlink()
    assert f"claude --resume {first.id}\n" in repo.run("show").stdout
    first.transcript.unlink()
    assert "--resume" not in repo.run("show").stdout + repo.run("search", "overflow").stdout


def test_from_another_project_the_command_changes_folder_first(repo, tmp_path):
    other = Repo.create(tmp_path / "it's here")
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
