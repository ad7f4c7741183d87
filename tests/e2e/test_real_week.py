"""A developer's week in the real client, from a feature's first commit to the next one's return."""

import os
from datetime import timedelta

import pytest
from freezegun import freeze_time

from tests.support.attribution import states_by_files
from tests.support.real_client import Claude, bash, tool
from trajectories import api

FEATURE, STACKED = "42-job-retries", "43-job-metrics"
HOTFIX = "The login page crashes in production, repair that on main"
HOLIDAY = timedelta(days=9)
LATER_CLOCK = f"""import time
now_ns = time.time_ns
time.time_ns = lambda: now_ns() + {HOLIDAY.days} * 86400 * 10**9
time.time = lambda: time.time_ns() / 10**9
"""


@pytest.mark.parametrize("worker", ["off", "on"])
def test_a_week_ends_with_the_right_tasks_commits_and_briefs(repo, monkeypatch, tmp_path, worker):
    claude = Claude(repo)
    monkeypatch.setenv("TRAJECTORY_WORKER", worker)
    gh = tmp_path / "gh"
    gh.write_text("#!/bin/sh\necho https://github.com/acme/jobs/pull/51\n")
    gh.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    # Shared hooks start Python in the ordinary way, which the holiday's clock needs.
    repo.run("init", "--shared")
    repo.git("add", "-A")
    repo.git("commit", "-m", "Wire the hooks")

    def commit(name, subject):
        path, text = str(repo.root / name), f"purpose = {subject!r}\n"
        return [
            tool("Write", file_path=path, content=text),
            bash(f"git add {name} && git commit -m '{subject}'"),
        ]

    def session(prompt, *steps, **options):
        run = claude.run(prompt, [*steps, "Done."], **options)
        return run.session_id, run.lane()[0].text.partition("Current task: ")[2]

    def subjects(ref):
        return [each.subject for each in api.story(repo.project(), ref).commits]

    start = bash(f"trajectory new Retries && git checkout -b {FEATURE}")
    session("Retry the jobs that fail", start, *commit("retry.py", "Retry failed jobs"))

    second, brief = session("Wait between the tries", *commit("delay.py", "Wait between tries"))
    assert brief.startswith('"Retries"') and "Retry the jobs that fail" in brief
    hotfix = [bash("git checkout main"), *commit("login.py", "Repair the login")]
    session(HOTFIX, *hotfix, bash(f"git checkout {FEATURE}"), args=("--resume", second))

    finish = [
        bash("gh pr create --title 'Retry failed jobs' --body Done"),
        bash("trajectory complete --no-write --summary 'Jobs are retried'"),
    ]
    _, brief = session("Give up at a deadline", *commit("deadline.py", "Give up in time"), *finish)
    assert brief.startswith('"Retries"') and "Wait between the tries" in brief
    assert HOTFIX not in brief.partition("Related")[0]

    stack = bash(f"git checkout -b {STACKED}")
    session("Count the retries in the metrics", stack, *commit("metrics.py", "Count retries"))
    assert api.find(repo.project(), "51").state == "completed"

    repo.git("checkout", FEATURE)
    review = [*commit("tries.py", "Try five times"), bash("git rebase main")]
    _, brief = session("The reviewer wants five tries", *review)
    assert brief.startswith('"Retries"') and "Jobs are retried" in brief
    assert api.find(repo.project(), "51").state == "active"
    rebased = repo.git("rev-list", "--reverse", f"main..{FEATURE}").split()
    assert [each.sha for each in api.story(repo.project(), FEATURE).commits] == rebased

    repo.git("checkout", "main")
    repo.git("merge", "--squash", FEATURE)
    repo.git("commit", "-m", "Retry failed jobs (#51)")
    squash = repo.git("rev-parse", "HEAD")
    repo.git("branch", "-D", FEATURE)
    repo.git("checkout", STACKED)
    assert api.find(repo.project(), FEATURE).state == "merged"

    repo.run("worker", "stop")
    monkeypatch.setenv("TRAJECTORY_WORKER", "off")
    (tmp_path / "sitecustomize.py").write_text(LATER_CLOCK)
    later = {"PYTHONPATH": str(tmp_path)}
    _, brief = session("Chart them too", *commit("chart.py", "Chart retries"), env=later)
    assert "paused" in brief.partition("\n")[0] and "Count the retries in the metrics" in brief

    with freeze_time(tick=True) as clock:
        clock.tick(HOLIDAY)
        assert states_by_files(repo) == {
            "deadline.py delay.py retry.py tries.py": "merged",
            "login.py": "completed",
            "chart.py metrics.py": "active",
        }
        feature = api.find(repo.project(), "51")
        (hotfix,) = api.list_trajectories(repo.project(), status="completed")[1:]
        assert subjects(hotfix.id) == ["Repair the login"]
        assert subjects("43") == ["Count retries", "Chart retries"]
        assert {*rebased, squash} >= {each.sha for each in api.story(repo.project(), "42").commits}
    assert feature.id in repo.run("why", squash).stdout
    assert "login" not in repo.run("publish", "51", "--dry-run").stdout.lower()
