import pytest

from trajectories.parse.calls.messages import (
    commit_messages,
    commits_taken_back,
    pull_request_body,
)

TEXT = 'Queue retries\n\nA sleep would hold up (nearly) every "job".'


@pytest.mark.parametrize(
    "script",
    [
        f"git add . && git commit -m \"$(cat <<'EOF'\n{TEXT}\nEOF\n)\" && git push",
        f"git commit -F - <<EOF\n{TEXT}\nEOF",
        "git commit -am 'Queue retries' -m 'A sleep would hold up (nearly) every \"job\".'",
        f"git -C app commit --message='{TEXT}'",
    ],
)
def test_a_commit_message_is_found_however_it_is_given(script):
    assert commit_messages(script) == [TEXT]


@pytest.mark.parametrize(
    "script",
    [
        f"gh pr create --title T --body \"$(cat <<'EOF'\n{TEXT}\nEOF\n)\"",
        f"git push && gh pr create -t T -b '{TEXT}'",
        f"gh pr create --body-file - <<EOF\n{TEXT}\nEOF",
        f"cat > /tmp/b.md <<'EOF'\n{TEXT}\nEOF\ngh pr create --body-file /tmp/b.md",
        f"glab mr create --description='{TEXT}'",
    ],
)
def test_a_description_is_found_however_it_is_given(script):
    assert pull_request_body(script) == TEXT


@pytest.mark.parametrize("options", ["--fill", '--body "$BODY"', '--body "$(cat notes.md)"'])
def test_a_description_that_is_not_in_the_command_is_not_known(options):
    assert pull_request_body(f"gh pr create {options}") == ""


@pytest.mark.parametrize(
    ("script", "count"),
    [
        ("git add . && git -C app commit --amend --no-edit", 1),
        ("git reset --hard HEAD~3", 3),
        ("git reset HEAD^^ --soft; git commit --amend", 3),
        ("git commit -m 'Explain --amend and git reset HEAD~1'", 0),
        ("git commit -m One && git commit --amend -m Two", 0),
        ("git reset HEAD~1 -- a.py", 0),
        ("git reset --hard", 0),
    ],
)
def test_commits_that_a_script_takes_back(script, count):
    assert commits_taken_back(script) == count
