"""A check passed or failed only where its output or its own exit status says so."""

import pytest

from tests.support.sample_sightings import called, ran
from trajectories.story.steps import FailingChecks

PACKAGES = "ok  \tshop/a\t0.1s\n" * 600


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "outcome"),
    [
        ("go test ./... | cat; echo end", f"{PACKAGES}FAIL\tshop/b\n{PACKAGES}end", None, "failed"),
        ("go build -o x . && ./x nope", "Unknown command", 1, "unknown"),
        ("go build -o x . && ./x", "a.go:3:1: undefined: b", 1, "failed"),
        ("pytest && ./deploy", "3 passed in 1s\nno such host", 2, "ok"),
        ("go test ./... | grep -E '--- x'", "grep: unrecognized option", 2, "unknown"),
        ("cd api && pytest", "bash: line 1: cd: api: No such file or directory", 1, "unknown"),
        ("cd api && pytest", "something odd", 1, "failed"),
        ("make lint && make test | tail -3", "something odd", 2, "failed"),
        ("make lint && make test | grep Slow", "0 issues.", None, "unknown"),
        ("mise run lint | tail", "[lint:go] 0 issues.\nFinished in 2s", None, "ok"),
        ("mise run lint | tail", "[lint:go] 2 issues:\nFinished in 2s", None, "failed"),
        ("pytest > out.txt 2>&1; echo $?", "1", None, "failed"),
        ("pytest > out.txt 2>&1; echo $?", "0\n", None, "ok"),
        ("bun test | grep fail", "(fail) adds [0.5ms]", None, "failed"),
        ("pnpm typecheck | tail", " ERR_PNPM_NO_SCRIPT Missing script", None, "failed"),
        ("bun run typecheck | tail -3", "$ tsc --noEmit", None, "ok"),
        ("npm run lint | head -2", "> shop@1 lint\n> eslint .", None, "unknown"),
        ("pnpm lint | tail -3", "Checked 9 files in 4ms. No fixes applied.", None, "ok"),
    ],
)
def test_the_outcome_of_a_check(command, output, exit_code, outcome):
    assert ran(command, output, exit_code).outcome == outcome


def test_packages_are_not_counted_from_the_end_of_the_output():
    assert ran("go test ./... | tail -2", "ok  a 1s\nok  b 1s").content.endswith("`: passed")


@pytest.mark.parametrize(
    ("failed", "error", "passed", "is_failing"),
    [
        ("go vet ./...", "a.go:3:2: no required module provides package x", "go test ./a", False),
        ("go build ./...", "a.go:3:2: undefined: b", "go test ./...", False),
        ("cargo check", "error[E0425]: cannot find value", "cargo test", False),
        ("npm run build", "Error: Cannot find module 'x'", "npm test", False),
        ("go vet ./...", "a.go:3:2: unreachable code", "go test ./...", True),
        ("go build ./...", "a.go:3:2: undefined: b", "go test ./b", True),
        ("pytest a.py", "E   ModuleNotFoundError: No module named 'x'", "pytest b.py", True),
        ("npm test", "Error: Cannot find module 'x'", "npm run lint", True),
    ],
)
def test_a_failure_is_outdated_once_its_cause_is_gone(failed, error, passed, is_failing):
    checks = FailingChecks()
    checks.note(ran(failed, error, 1))
    checks.note(ran(passed))
    assert bool(checks.latest_failures()) == is_failing


@pytest.mark.parametrize(
    ("option", "title"),
    [
        (r'--title "Add \`until()\` for \"late\" jobs"', 'Add `until()` for "late" jobs'),
        (r"--title='Match \d'", r"Match \d"),
        ('--body "Use -t x" -t Retries', "Retries"),
        ('--title "$TITLE"', None),
    ],
)
def test_a_pull_requests_title_is_as_the_shell_passes_it(option, title):
    events = called("Bash", {"command": f"gh pr create {option}"}, "https://x.test/a/b/pull/5")
    assert events[-1].as_pull_request.get("title") == title


def test_an_edit_with_no_patch_counts_only_the_lines_that_differ():
    change = {"old_string": "a\nb\nc\nd\ne", "new_string": "a\nB\nc\nD\ne"}
    (edit,) = called("Edit", {"file_path": "x.py", **change})
    assert (edit.as_call["added"], edit.as_call["removed"]) == (2, 2)
