import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.sample_sightings import ROOT, called, ran, seeded, stored
from trajectories.model import event_id
from trajectories.settings import Privacy


@pytest.mark.parametrize(
    ("command", "kind", "signature"),
    [
        ("CI=1 uv run --with x python -m pytest -xq a.py 2>&1 | tail -5", "test", "pytest a.py"),
        ("timeout 60 .venv/bin/pytest -k 'a or b' --tb=short", "test", "pytest -k 'a or b'"),
        (f"cd {ROOT}/web && npm run test", "test", "cd web && npm test"),
        ("(cd web && npm ci) && npx vitest run", "test", "vitest run"),
        ("bash -lc 'go build ./... && go test ./...'", "test", "go build ./... && go test ./..."),
        ("./gradlew :app:test", "test", "gradlew :app:test"),
        ("make -j4 test", "test", "make -j4 test"),
        ("mise run lint", "lint", "mise run lint"),
        ("npx tsc --noEmit", "lint", "tsc --noEmit"),
        ("cargo build --release", "build", "cargo build --release"),
        ("pip install pytest", "install", "pip install pytest"),
        ("pytest --version", "command", "pytest --version"),
        (
            "echo 'pytest && git push' # git commit",
            "command",
            "echo 'pytest && git push' # git commit",
        ),
        ("./a; ./b && echo done", "command", "a; b"),
        ("find . -exec sed -n 1p {} +", "search", "find . -exec sed -n 1p {} +"),
        ("python - <<'E'\ngit push\nE", "command", "python -"),
        ("git -C . add -A && git commit -m x && git push", "commit", "git commit"),
        ("cd /tmp/try && git commit -m x", "git", "git commit -m x"),
        ("git push -u origin main", "push", "git push"),
        ("git log | grep fix", "git", "git log"),
        ("rg -n pytest src | head", "search", "rg -n pytest src"),
        ("", "command", ""),
    ],
)
def test_kind_and_signature(command, kind, signature):
    event = ran(command)
    assert (event.kind, event.signature) == (kind, signature)


@pytest.mark.parametrize(
    ("command", "effects"),
    [
        ("cat > a.py <<'E'\nrm b.py\nE\necho x >> c.txt", {"changed": ["a.py", "c.txt"]}),
        ("cd src && sed -i '' -e 's/a/b/' a.py", {"changed": ["src/a.py"]}),
        ("echo x | tee a.txt >/dev/null", {"changed": ["a.txt"]}),
        ("rm -f a.py *.pyc /tmp/b $X", {"changed": ["a.py"], "deleted": ["a.py"]}),
        (
            "git mv a.py lib/",
            {"changed": ["a.py", "lib/a.py"], "deleted": ["a.py"], "created": ["lib/a.py"]},
        ),
        ("git checkout -- a.py", {"restored": ["a.py"]}),
        ("git restore .", {"restored": ["."]}),
        ("cd src; git reset --hard", {"restored": ["."]}),
        ("git checkout main -- a.py", {"changed": ["a.py"]}),
        ("git stash; git restore --staged a.py; git checkout release/1.2; git checkout -b a.b", {}),
    ],
)
def test_effects_on_files(command, effects):
    raw = ran(command).raw
    assert {k: raw[k] for k in ("changed", "created", "deleted", "restored") if k in raw} == effects


def test_a_command_that_failed_changed_nothing_unless_a_check_failed():
    assert "changed" not in ran("rm a.py", "rm: a.py: No such file", 1).raw
    assert ran("sed -i s/a/b/ a.py && pytest", "1 failed in 1s", 1).raw["changed"] == ["a.py"]


def test_reads_keep_no_output():
    event = ran("sed -n 1,20p src/a.py; head -n 5 b.py", "the text")
    assert (event.content, event.files) == ("Read src/a.py, b.py", ["src/a.py", "b.py"])
    assert "the text" not in stored(event)


@pytest.mark.parametrize(
    ("output", "outcome", "summary"),
    [
        ("==== 2 failed, 14 passed, 1 warning in 0.5s ====", "failed", "2 failed, 14 passed"),
        ("ERROR: logged on purpose\n\x1b[32m3 passed\x1b[0m, 1 xfailed in 1s", "ok", "3 passed"),
        ("1 error in 0.1s", "failed", "1 error"),
        ("Ran 5 tests in 0.1s\n\nFAILED (failures=2)", "failed", "2 failed, 3 passed"),
        ("Ran 5 tests in 0.1s\n\nOK (expected failures=1)", "ok", "5 passed"),
        (
            "Test Suites: 1 failed\nTests:  3 failed, 4 passed, 7 total",
            "failed",
            "3 failed, 4 passed",
        ),
        (" Test Files  1 failed (2)\n      Tests  4 passed (4)", "failed", "1 failed, 4 passed"),
        ("  9 passing (20ms)\n  1 failing", "failed", "1 failed, 9 passed"),
        ("--- FAIL: TestA (0.00s)\nFAIL\nok  \tshop/b\t0.1s", "failed", "1 failed"),
        ("ok  \tshop/a\t(cached)\nok  \tshop/b\t0.1s", "ok", "2 packages passed"),
        ("test result: ok. 4 passed; 0 failed; 0 ignored", "ok", "4 passed"),
        ("2 doctests, 10 tests, 1 failure", "failed", "1 failed, 11 passed"),
        ("7 examples, 0 failures", "ok", "7 passed"),
        (
            "[ERROR] Tests run: 9, Failures: 1, Errors: 0, Skipped: 0",
            "failed",
            "1 failed, 8 passed",
        ),
        ("BUILD SUCCESSFUL in 2s", "ok", None),
        ("Failed!  - Failed:     1, Passed:     6, Skipped: 0", "failed", "1 failed, 6 passed"),
        ("a.ts(1,5): error TS2322: Type 'a' is wrong.", "failed", None),
        ("✖ 3 problems (2 errors, 1 warning)", "failed", "2 errors"),
        ("✖ 1 problem (0 errors, 1 warning)", "ok", None),
        ("Found 2 errors (2 fixed, 0 remaining).", "ok", None),
        ("Found 1 error in 1 file (checked 9 source files)", "failed", "1 error"),
        ("All checks passed!", "ok", None),
        ("0 issues.", "ok", None),
        ("3 passed in 1s\nmake: *** [lint] Error 1", "failed", None),
        ("collecting ...", "unknown", None),
        ("", "unknown", None),
    ],
)
def test_a_piped_check_is_judged_by_its_output(output, outcome, summary):
    event = ran("make test 2>&1 | tail -20", output)
    assert (event.outcome, event.raw.get("summary")) == (outcome, summary)
    assert event.type == ("error" if outcome == "failed" else "tool_call")


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "outcome"),
    [
        ("pytest", "", None, "ok"),
        ("pytest", "3 passed in 1s\nCoverage is too low", 1, "failed"),
        ("pytest || true", "", None, "unknown"),
        ("set -o pipefail; pytest | tail", "", None, "ok"),
        ("pytest | grep FAILED", "", 1, "unknown"),
        ('mypy; echo "exit: $?"', "exit: 2", None, "failed"),
        ("go test ./... | head -1", "ok  \tshop/a\t0.1s", None, "unknown"),
        ("go vet ./... 2>&1 | head && echo fine", "fine", None, "ok"),
        ("go vet ./... 2>/dev/null | head", "", None, "unknown"),
        ("git push | tail", " ! [rejected] main -> main", None, "failed"),
        ("grep -r nothing .", "", 1, "ok"),
    ],
)
def test_exit_status_counts_where_it_is_the_checks_own(command, output, exit_code, outcome):
    assert ran(command, output, exit_code).outcome == outcome


def test_calls_without_an_exit_status():
    assert ran("pytest", "1 failed in 1s", status="pending").outcome == "failed"
    assert ran("pytest", "", result={"exitUnknown": True}).outcome == "unknown"
    assert ran("pytest", "", result={"backgroundTaskId": "b1"}).outcome == "unknown"


def test_the_same_error_elsewhere_has_the_same_fingerprint():
    def failure(place, message):
        return ran("go build", f"# shop\n{place}: {message}", 1).raw

    first = failure("a/b.go:10:2", "undefined: Cart")
    assert first["error"] == "a/b.go:10:2: undefined: Cart"
    assert first["fingerprint"] == failure("c.go:7:31", "undefined: Cart")["fingerprint"]
    assert first["fingerprint"] != failure("a/b.go:10:2", "undefined: Order")["fingerprint"]


def test_the_error_of_a_traceback_is_its_last():
    trace = 'Traceback (most recent call last):\n  File "a.py", line 1\n    raise X\n{}\n'
    event = ran("python a.py", trace.format("KeyError: 1") + trace.format("shop.Empty: no cart"), 1)
    assert event.content == "`python a.py` failed: shop.Empty: no cart"


def test_a_commit_names_its_hashes():
    command = 'git commit -m "$(cat <<\'E\'\nAdd "carts" (it\'s time)\nE\n)" && rm a.py'
    event = ran(command, "hook\n" * 500 + "[main (root-commit) 1a2b3c4] Add carts\n" + "x\n" * 500)
    assert (event.content, event.raw["commits"]) == ("Committed 1a2b3c4: Add carts", ["1a2b3c4"])
    assert event.excerpt == {"input": command, "output": "[main (root-commit) 1a2b3c4] Add carts"}
    assert event.raw["deleted"] == ["a.py"]


def test_opening_a_pull_request():
    url = "https://github.com/acme/shop/pull/7"
    _, opened = called("Bash", {"command": 'gh pr create --title "Add carts" --body b'}, url)
    assert opened.id == event_id("pull_request", url)
    assert opened.raw == {"url": url, "number": 7, "title": "Add carts", "body": "b"}


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("cat .env", "A=plum"),
        ("python run.py; cat < config/.env.local", "A=plum"),
        ("cd ~/.aws && tail credentials", "plum"),
        ("git show HEAD:deploy/server.key | base64", "plum"),
        ("python -c \"print(open('.env').read())\"", "A=plum"),
        ("source .env && ./show && echo $A", "plum"),
        ("make; grep -rn A .", "./.env:1:A=plum"),
        ("git log -p", "diff --git a/.env b/.env\n+A=plum"),
        ("echo A=plum >> .env", ""),
        ("cat > .env <<E\nA=plum\nE\nnpm start", ""),
        ("sed -i s/pear/plum/ .env", ""),
        ("env | sort", "A=plum"),
        ("echo $STRIPE_KEY", "plum"),
        ("gh auth token", "plum"),
        ("echo plum | docker login --password-stdin", ""),
    ],
)
@pytest.mark.parametrize("exit_code", [None, 2])
def test_secret_files_and_variables_are_known_by_name_alone(command, output, exit_code):
    assert "plum" not in stored(ran(command, output, exit_code))


def test_loading_a_secret_file_does_not_hide_an_error():
    assert ran("source .env && pytest", "E   KeyError: 1", 1).raw["error"] == "KeyError: 1"
    assert ran("./run .env.example", "fine").excerpt["output"] == "fine"


def test_excluded_paths():
    privacy = Privacy(exclude_paths=["clients/", "build/", "!clients/"])
    for command in ("cat clients/a.txt", "cd clients && wc -l *", "ls clients", "x <clients/a"):
        assert ran(command, privacy=privacy) is None
    assert ran("npm run build", privacy=privacy).kind == "build"
    status = ran("git status -s", " M clients/a.txt\n M app.py", privacy=privacy)
    assert status.excerpt["output"] == " M app.py"


PIECES = [
    "git ",
    "commit ",
    "pytest ",
    "cd ",
    "rm ",
    "sed -i ",
    "bash -c ",
    "a.py ",
    ".env ",
    "<<E",
]


@seeded
@given(st.lists(st.sampled_from([*PIECES, *"'\"\\$()|&;<>\n#E-"]), max_size=20).map("".join))
def test_any_script_gives_one_line(command):
    for exit_code in (None, 1):
        event = ran(command, "out", exit_code)
        assert event.content and "\n" not in event.content


@pytest.mark.parametrize(
    "command",
    [
        "scripts/test-harness.sh cleanup",
        "bash e2e-env.sh snapshot",
        "./test.sh setup",
        "./setup-tests.sh",
        "npm run test:db:reset",
        "make clean-build",
        "golangci-lint version",
        "go test -list .",
        "jest --listTests",
        "bash /tmp/test-idea.sh",
        "cd /tmp/baseline && pytest",
        "cd $(mktemp -d) && go build",
        "git stash && pytest; git stash pop",
    ],
)
def test_commands_that_do_not_check_the_work(command):
    assert ran(command).kind == "command"


@pytest.mark.parametrize(
    "command",
    [
        "./test.sh billing",
        "scripts/test-harness.sh run",
        "./test-billing.sh --keep",
        "git stash && git pull && git stash pop && pytest",
        "pytest tests/config",
    ],
)
def test_commands_that_do(command):
    assert ran(command).kind == "test"


def test_packages_in_which_no_test_ran_did_not_pass():
    idle = "ok  \tshop/cart\t0.1s [no tests to run]\n"
    command = "go test ./... -run Charge"
    assert ran(command, f"ok  \tshop/pay\t0.2s\n{idle}").raw["summary"] == "1 package passed"
    assert ran(command, idle).outcome == "unknown"
    assert ran("go build ./...", 'go: warning: "./..." matched no packages').outcome == "unknown"
