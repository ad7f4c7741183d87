"""An import finds the commits of its sessions in the repository."""

import pytest

from tests.support.attribution import commits_by_request
from tests.support.repos import Repo
from tests.support.transcripts import START, append, assistant, result, use, user
from trajectories import api, times

CODE = "def charge(order):\n    retry_with_backoff(order, attempts=3)\n    return order.receipt\n"
RETRY, REFUND = "Make failed charges retry by themselves", "Let support refund an order"


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "shop")
    repo.root.mkdir()
    repo.git("init")
    commit(repo, -9000, "Start", {"app.py": "import payments\n"})
    return repo


def commit(repo, at, subject, files, author="Ann"):
    """`at`: in seconds from the sessions' start."""
    with pytest.MonkeyPatch.context() as patch:
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_DATE", times.iso(START + at * 1000))
            patch.setenv(f"GIT_{role}_NAME", author)
        return repo.commit(subject, files)


def write(name, text):
    return {"name": "Write", "file_path": f"/home/ann/shop/{name}", "content": text}, "File created"


def session(repo, request, start, *calls, branch="main"):
    """Imports one from another machine. Its calls are ten seconds apart."""
    common = {"sessionId": f"s{start}", "cwd": "/home/ann/shop", "gitBranch": branch}
    records = [user(request, at=start, **common)]
    for n, (input, output) in enumerate(calls, 1):
        id, at = f"toolu_{start}_{n}", start + 10 * n
        records += [
            assistant(use(id, **input), at=at, **common),
            result(id, output, at=at + 3, **common),
        ]
    path = append(repo.root.with_name(f"s{start}.jsonl"), *records)
    repo.run("import", path)
    return path


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("git commit -qm 'Add one' && git add b && git commit -qm 'Add the other one'", ""),
        ("rtk git commit -m 'Add one'; rtk git commit -m 'Add the other one'", "ok\nok"),
        (
            "git commit -m 'Add one' | tail -1; git commit -m 'Add the other one' | tail -1",
            "Passed",
        ),
    ],
)
def test_commands_that_printed_no_hash(repo, command, output):
    shas = [
        commit(repo, 11, "Add one", {"a": "1"}),
        commit(repo, 12, "Add the other one", {"b": "2"}),
    ]
    commit(repo, 13, "A teammate's", {"c": "3"}, author="Bob")
    session(repo, RETRY, 0, ({"command": command}, output))
    story = api.story(repo.project())
    assert ([each.sha for each in story.commits], story.files) == (shas, ["a", "b"])


def test_a_commits_files_come_from_git(repo):
    files = {f"vendor/{n}.go": "package vendor\n" for n in range(40)} | {"go.mod": "module shop\n"}
    sha = commit(repo, 11, "Vendor", files)
    session(repo, RETRY, 0, ({"command": "git commit -am Vendor"}, f"[main {sha[:7]}] Vendor"))
    assert api.story(repo.project()).files == sorted(files)
    assert api.why(repo.project(), "go.mod").reasons[0].request.content == RETRY


def test_a_commit_that_was_rebased_since_is_told_by_its_new_hash(repo):
    sha = commit(repo, 11, "Retry", {"pay.py": CODE})
    session(repo, RETRY, 0, ({"command": "git commit -am Retry"}, "[main 1234567] Retry"))
    assert [each.sha for each in api.story(repo.project()).commits] == [sha]


def test_commits_by_hand_go_by_lines_then_files_then_branch(repo):
    repo.git("checkout", "-b", "retries")
    commit(repo, 600, "By lines", {"pay.py": CODE})
    commit(repo, 700, "By files", {"notes.md": "Reworded by hand\n"})
    commit(repo, 800, "By branch", {"other.py": "x = 1\n"})
    commit(repo, 900, "A teammate's", {"theirs.py": "x = 1\n"}, author="Bob")
    repo.git("checkout", "main")
    repo.git("merge", "--no-ff", "retries", "-m", "Merge pull request #5 from ann/retries")
    repo.git("branch", "-d", "retries")
    edits = write("pay.py", CODE), write("notes.md", "The agent's wording\n")
    path = session(repo, RETRY, 0, *edits, branch="retries")
    assert commits_by_request(repo) == {RETRY: ["By lines", "By files", "By branch"]}
    logged = repo.project().store.last_seq
    repo.run("import", path)
    assert repo.project().store.last_seq == logged


def test_time_alone_is_told_as_such_and_stays_out_of_the_story(repo):
    commit(repo, 600, "Retry", {"pay.py": CODE})
    soon = commit(repo, 700, "Soon after", {"a.txt": "1"})
    theirs = commit(repo, 800, "A teammate's", {"b.txt": "1"}, author="Bob")
    later = commit(repo, 90_000, "Next day", {"c.txt": "1"})
    session(repo, RETRY, 0, write("pay.py", CODE))
    assert commits_by_request(repo) == {RETRY: ["Retry"]}
    assert "None of its changes were recorded" in repo.run("why", soon).stdout
    assert [api.why(repo.project(), sha).reasons for sha in (theirs, later)] == [[], []]


def test_lines_that_are_moved_later_are_not_linked_again(repo):
    commit(repo, 600, "Retry", {"pay.py": CODE})
    moved = commit(repo, 50_000, "Indent", {"pay.py": CODE.replace("    ", "\t")}, author="Bob")
    session(repo, RETRY, 0, write("pay.py", CODE))
    assert commits_by_request(repo) == {RETRY: ["Retry"]}
    assert not api.why(repo.project(), moved).reasons


def test_a_later_import_with_surer_evidence_takes_a_commit_over(repo):
    commit(repo, 600, "Refund", {"pay.py": CODE})
    session(repo, RETRY, 0, write("pay.py", "an_attempt_that_was_dropped()\n"))
    assert commits_by_request(repo) == {RETRY: ["Refund"]}
    session(repo, REFUND, 300, write("pay.py", CODE))
    assert commits_by_request(repo) == {RETRY: [], REFUND: ["Refund"]}


def test_a_trailer_that_names_a_session_is_not_read(repo):
    message = f"Unrelated\n\nSession-Id: s0\nSession: {RETRY}"
    sha = commit(repo, 90_000, message, {"a.txt": "1"})
    session(repo, RETRY, 0, write("pay.py", CODE))
    assert not api.why(repo.project(), sha).reasons


@pytest.mark.parametrize(("merges", "tasks"), [(1, 1), (3, 2)])
def test_sessions_on_a_branch_that_is_merged_again_and_again_stay_apart(repo, merges, tasks):
    for n in range(merges):
        commit(repo, -8000 + n, f"Merge pull request #{n + 1} from shop/stable", {"n": str(n)})
        commit(repo, -7000 + n, "Merge branch 'stable' into coupons", {"m": str(n)})
    repo.git("branch", "stable")
    session(repo, RETRY, 0, write("pay.py", CODE), branch="stable")
    session(repo, REFUND, 3600, write("refund.py", "def refund(): ...\n"), branch="stable")
    assert len(api.list_trajectories(repo.project())) == tasks


def test_a_commit_by_hand_that_is_mostly_other_work_gives_no_title(repo):
    others = {f"theme/{n}.css": "a {}\n" for n in range(12)}
    commit(repo, 60, "Restyle every page in the new colours", {"pay.py": CODE} | others)
    session(repo, RETRY, 0, write("pay.py", CODE))
    story = api.story(repo.project())
    assert (story.trajectory.title, len(story.commits)) == (RETRY, 1)


def test_the_page_has_only_the_works_own_commits_and_files(repo):
    repo.git("checkout", "-b", "retries")
    own = commit(repo, 600, "Retry a failed charge", {"pay.py": CODE})
    themes = {f"theme/{n}.css": "a {}\n" for n in range(4)}
    mixed = commit(repo, 700, "Restyle the shop", {"notes.md": "Reworded\n"} | themes)
    near = commit(repo, 800, "Tidy the basket", {"basket.py": "x = 1\n"})
    session(repo, RETRY, 0, write("pay.py", CODE), write("notes.md", "Draft\n"), branch="retries")
    assert [each.sha for each in api.story(repo.project()).commits] == [own, mixed, near]
    page = api.export(repo.project())
    assert own[:7] in page and "1 commit, 2 files changed" in page
    assert not any(each in page for each in (mixed[:7], near[:7], "Restyle", "theme/", "basket"))


def lines(name, count):
    return "".join(f"{name}_{n} = compute({n})\n" for n in range(count))


def on_page(repo, *shas):
    page = api.export(repo.project())
    return [sha[:7] in page for sha in shas]


def test_later_commits_to_the_same_file_are_linked_but_not_on_the_page(repo):
    own = commit(repo, 600, "Retry", {"pay.py": lines("retry", 4)})
    later = commit(repo, 900, "Refund", {"pay.py": lines("retry", 5) + lines("refund", 30)})
    reworded = commit(repo, 950, "Reword", {"notes.md": "Reworded by hand\n"})
    session(repo, RETRY, 0, write("pay.py", lines("retry", 5)), write("notes.md", "A draft\n"))
    assert commits_by_request(repo) == {RETRY: ["Retry", "Refund", "Reword"]}
    assert on_page(repo, own, later, reworded) == [True, False, False]


@pytest.mark.parametrize(("at", "shown"), [(600, True), (900_000, False)])
def test_a_commit_long_after_the_work_must_hold_more_of_it(repo, at, shown):
    sha = commit(repo, at, "Retry and refund", {"pay.py": lines("retry", 6) + lines("refund", 14)})
    session(repo, RETRY, 0, write("pay.py", lines("retry", 6)))
    assert on_page(repo, sha) == [shown]


def test_a_file_too_long_to_keep_still_makes_its_commit_the_works_own(repo):
    sha = commit(repo, 600, "Retry", {"pay.py": lines("retry", 900)})
    session(repo, RETRY, 0, write("pay.py", lines("retry", 900)))
    assert on_page(repo, sha) == [True]


@pytest.mark.parametrize(
    "command",
    ["git commit -a --amend -m 'Back off'", "git reset --soft HEAD~1 && git commit -m 'Back off'"],
)
def test_a_commit_that_the_session_took_back_is_gone(repo, command):
    sha = commit(repo, 31, "Back off", {"pay.py": CODE})
    calls = [
        ({"command": "git commit -am Queue"}, "[main 1111111] Queue"),
        ({"command": "git commit -am Sleep"}, "[main 2222222] Sleep"),
        ({"command": command}, f"[main {sha[:7]}] Back off"),
    ]
    path = session(repo, RETRY, 0, *calls)
    logged = repo.project().store.last_seq
    repo.run("import", path)
    assert commits_by_request(repo) == {RETRY: ["Queue", "Back off"]}
    assert repo.project().store.last_seq == logged


def test_a_commit_that_git_still_has_was_not_the_one_amended(repo):
    sha = commit(repo, 11, "Retry", {"pay.py": CODE})
    first = {"command": "git commit -am Retry"}, f"[main {sha[:7]}] Retry"
    session(repo, RETRY, 0, first, ({"command": "git commit --amend"}, "[main 2222222] By hand"))
    assert commits_by_request(repo) == {RETRY: ["Retry", "By hand"]}
