"""Work in another worktree, in a submodule, or in a repository under a plain folder."""

import os

import pytest

from tests.support.attribution import commits_by_request
from tests.support.leaks import WORD, files_with_word
from tests.support.real_client import Claude, bash, tool
from tests.support.repos import Repo
from tests.support.scripted_model import DEFAULT_TOOLS
from trajectories import api
from trajectories.maintenance.installing import install
from trajectories.parse.describe import Describer
from trajectories.settings import Privacy
from trajectories.sightings import Call

REQUEST = "Make failed charges retry by themselves"
CODE = "def charge(order):\n    retry_with_backoff(order, attempts=3)\n    return order.receipt\n"


def beside(repo):
    return repo, repo.worktree("side"), ""


def inside(repo):
    repo.git("worktree", "add", ".trees/side")
    return repo, Repo(repo.root / ".trees" / "side"), ""


def submodule(repo):
    library = Repo.create(repo.root.with_name("library"))
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "lib")
    repo.git("commit", "-m", "Add the library")
    return repo, Repo(repo.root / "lib"), "lib/"


def plain_folder(repo):
    folder = repo.root.with_name("clients")
    Repo.create(folder / "web")
    return Repo(folder), Repo.create(folder / "api"), "api/"


@pytest.fixture(params=[beside, inside, submodule, plain_folder])
def layout(request, repo):
    """Where the session begins, where its work lands, and how its paths are told."""
    return request.param(repo)


def check(began, there, prefix):
    sha = there.git("rev-parse", "HEAD")
    story = api.story(began.project())
    assert ([each.sha for each in story.commits], story.files) == ([sha], [f"{prefix}pay.py"])
    file = os.path.relpath(there.root / "pay.py", began.root)
    asked = [(there, each) for each in ("HEAD", "pay.py", "pay.py:2")]
    for place, target in asked + [(began, each) for each in (sha, file, f"{file}:2")]:
        answer = api.why(place.project(), target)
        assert [each.request.content for each in answer.reasons] == [REQUEST], target
        assert answer.exact
    assert not api.why(there.project(), "app.py").reasons


@pytest.mark.parametrize(
    "command", ["cd {0} && git commit -m Retry", "git -C {0} commit -qm Retry", "by hand", "import"]
)
def test_work_is_found_where_it_lands(layout, command, tmp_path):
    began, there, prefix = layout
    session = began.session()
    session.prompt(REQUEST)
    folder = os.path.relpath(there.root, began.root)
    session.write(f"{folder}/pay.py", CODE)
    session.stop()
    there.git("add", "pay.py")
    if "{0}" in command:
        session.bash(command.format(folder))
    else:
        there.git("commit", "-m", "Retry")
    if command == "import":
        began.env = there.env = {"TRAJECTORY_HOME": str(tmp_path / "other")}
        began.run("import", session.transcript)
    check(began, there, prefix)


def test_with_the_real_client(layout):
    began, there, prefix = layout
    claude = Claude(began)
    install(began.root, os.environ)
    script = [
        tool("Write", file_path=str(there.root / "pay.py"), content=CODE),
        bash(f"cd {there.root}"),
        bash("git add pay.py && git -c user.name=A -c user.email=a@example.com commit -qm Retry"),
        "Done.",
    ]
    claude.run(REQUEST, script, args=("--add-dir", str(there.root)))
    check(began, there, prefix)


def test_a_neighbouring_repository_knows_nothing_of_it(repo):
    began, there, _ = plain_folder(repo)
    session = began.session()
    session.prompt(REQUEST)
    session.write("api/app.py", CODE)
    assert f"recorded in {began.root}" in there.run("why", "app.py").stdout
    assert not api.why(Repo(began.root / "web").project(), "app.py").reasons


def test_the_mcp_tool_follows_the_session_into_a_worktree(repo):
    claude = Claude(repo)
    install(repo.root, os.environ)
    file = repo.root / ".claude" / "worktrees" / "side" / "pay.py"
    script = [
        [{"tool": "EnterWorktree", "input": {"name": "side"}}],
        tool("Write", file_path=str(file), content=CODE),
        tool("mcp__trajectory__why", target="pay.py:2"),
        "Done.",
    ]
    run = claude.run(REQUEST, script, tools=(*DEFAULT_TOOLS, "EnterWorktree", "mcp__trajectory"))
    assert "its edit wrote this line" in run.lane()[-1].text


@pytest.mark.parametrize("imported", [False, True])
@pytest.mark.parametrize("clone", ["$(mktemp -d)", "../trial", "trial"])
def test_a_commit_in_a_throwaway_clone_is_left_out(repo, tmp_path, clone, imported):
    session = repo.session()
    session.prompt(REQUEST)
    trial = "git commit --allow-empty -m Trial"
    where = '"$D"' if "mktemp" in clone else clone
    session.bash(f"D={clone}; git clone -q . $D && (cd {where} && {trial}); rm -rf $D")
    session.stop()
    if imported:
        repo.env["TRAJECTORY_HOME"] = str(tmp_path / "other")
        repo.run("import", session.transcript)
    assert commits_by_request(repo) == {REQUEST: []}


def test_the_sandboxs_placeholders_are_no_part_of_the_work(repo):
    repo.write("gen.py", "open('out.json', 'w').write('{}'); open('.bashrc', 'w')")
    repo.commit("Add a generator", {"gen.py": (repo.root / "gen.py").read_text()})
    session = repo.session()
    session.prompt(REQUEST)
    session.bash("python gen.py")
    assert api.story(repo.project()).files == ["out.json"]


def test_a_plans_lines_are_no_part_of_the_work(repo):
    session = repo.session()
    session.prompt(REQUEST)
    session.write(os.path.expanduser("~/.claude/plans/retry.md"), "A step\n" * 40)
    session.write("pay.py", CODE)
    session.stop()
    assert api.story(repo.project()).files == ["pay.py"]
    assert "+43" not in repo.run("show", "--detail", "steps").stdout


@pytest.mark.parametrize("layout", [submodule, plain_folder], indirect=True)
@pytest.mark.parametrize("rule", ["its own", "broken", "the user's"])
def test_the_exclusions_of_an_inner_repository_hold(layout, rule, tmp_path):
    began, there, prefix = layout
    if rule == "the user's":
        Repo(tmp_path / "data").write("config.toml", f"[privacy]\nexclude_projects='{there.root}'")
    else:
        patterns = "['/customers/']" if rule == "its own" else "['/customers/'"
        there.write(".trajectory/config.toml", f"[privacy]\nexclude_paths = {patterns}")
    session = began.session()
    session.prompt(REQUEST)
    session.write(f"{prefix}customers/a.csv", WORD)
    session.bash(f"cd {prefix} && sort customers/a.csv")
    session.bash(f"sort {there.root}/customers/a.csv")
    session.write("customers/b.csv", "kept")
    session.write(f"{prefix}pay.py", CODE)
    session.stop()
    inner = [f"{prefix}pay.py"] if rule == "its own" else []
    assert api.story(began.project()).files == sorted(["customers/b.csv", *inner])
    assert not files_with_word(tmp_path / "data")


@pytest.mark.parametrize("layout", [submodule, plain_folder], indirect=True)
def test_the_excluded_tools_of_an_inner_repository_are_not_recorded_there(layout):
    began, there, prefix = layout
    there.write(
        ".trajectory/config.toml", "[privacy]\nexclude_tools = ['mcp__bank__*', 'bash', 'Read']"
    )
    describer = Describer(str(began.root), Privacy())

    def is_recorded(tool, cwd=began.root, **input):
        fields = {"key": "k", "ts": 1, "session": "s", "agent": "a", "source": "hook"}
        call = Call(tool=tool, input=input, cwd=str(cwd), status="ok", **fields)
        return bool(describer.events(call))

    assert not is_recorded("mcp__bank__balance")
    assert not is_recorded("Read", file_path=f"{prefix}pay.py")
    assert not is_recorded("Bash", there.root, command="make")
    assert not is_recorded("Bash", command=f"cd {prefix} && make")
    assert not is_recorded("Bash", command=f"cat {prefix}pay.py")
    assert is_recorded("Bash", command="make") and is_recorded("Read", file_path="notes.md")
    assert is_recorded("mcp__docs__search") and is_recorded("Write", file_path=f"{prefix}pay.py")


def test_a_file_of_an_excluded_project_next_door_is_not_recorded(repo, scratch_home, tmp_path):
    Repo(tmp_path / "data").write("config.toml", "[privacy]\nexclude_projects = ['~/secret-*']")
    session = repo.session()
    session.prompt(REQUEST)
    session.write(scratch_home / "secret-bank" / "plan.txt", WORD)
    session.bash("sort ~/secret-bank/plan.txt")
    session.stop()
    assert api.story(repo.project()).files == []
    assert not files_with_word(tmp_path / "data")


@pytest.mark.parametrize("layout", [submodule, plain_folder], indirect=True)
def test_a_file_that_an_inner_repository_ignores_is_not_shared(layout):
    began, there, prefix = layout
    there.write(".gitignore", f"{WORD}.txt\n")
    session = began.session()
    session.prompt(REQUEST)
    session.write(f"{prefix}{WORD}.txt", "notes\n")
    session.write(f"{prefix}pay.py", CODE)
    session.stop()
    began.run("complete")
    assert not files_with_word(began.root / ".trajectory")
    assert f"{prefix}pay.py" in began.run("export").stdout
