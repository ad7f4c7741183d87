"""A day's use through real processes, with nothing that only one system has."""

import pytest

from trajectories import api
from trajectories.parse.calls.paths import Paths
from trajectories.settings import Privacy

TITLE = "Réparer la 日本語 page"


def test_work_is_recorded_handed_back_found_and_written_out(repo):
    repo.run("init", "--no-model")
    repo.run("new", TITLE)
    session = repo.session(process=True)
    session.prompt("Make the sums come out right")
    session.write("docs/naïve.md", "Sums are exact.\n")
    session.stop("The sums are right now.")
    session.end()
    repo.run("decision", "Where do sessions live?", "--chosen", "Signed cookies")

    brief = repo.session(process=True).context
    assert all(each in brief for each in (TITLE, "docs/naïve.md", "Signed cookies"))
    assert TITLE in repo.run("why", repo.root / "docs" / "naïve.md").stdout
    assert TITLE in repo.run("search", "cookies").stdout
    checked = repo.run("doctor", check=False)
    assert checked.returncode == 0 and "it reached the store" in checked.stdout, checked.stdout

    repo.run("complete")
    [story] = (repo.root / ".trajectory").rglob("*.md")
    assert TITLE in story.read_text(encoding="utf-8")
    repo.run("uninstall")
    assert not (repo.root / ".claude").exists()


def test_a_script_that_rewrites_an_old_file_is_credited_with_it(repo):
    def rewrite():
        repo.write("app.py", "def add(a, b):\n    return a + b\n")
        return {"stdout": "", "stderr": "", "interrupted": False}, "", None

    repo.write("mine.txt", "From before the session")
    session = repo.session()
    session.prompt("Make the sums come out right")
    session.tool("PowerShell", {"command": r".\tools\repair.ps1"}, None, act=rewrite)
    session.stop()
    assert api.story(repo.project()).files == ["app.py"]


def test_search_goes_by_meaning(repo, embedding_model):
    repo.run("new", "Implement user authentication")
    repo.run("index")
    found = repo.run("search", "login")
    assert "authentication" in found.stdout and "keyword" not in found.stdout + found.stderr


@pytest.mark.parametrize(
    "spelled",
    [r"C:\work\shop\src\a.py", "c:/Work/shop/src/a.py", "/c/work/shop/src/a.py", r"src\a.py"],
)
def test_each_windows_spelling_of_a_path_is_one_file(spelled):
    assert Paths(r"C:\work\shop", Privacy(), "").relative(spelled) == "src/a.py"
