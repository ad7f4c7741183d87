"""The sample: a small job scheduler, and an ordinary session that teaches it to retry."""

from __future__ import annotations

from trajectories.demo.player import Player

FIRST_COMMIT = (
    "git init -b main && git add . && git commit -m 'Add the scheduler' && git switch -c retries"
)

_RUN = """\
            job.next_run = now + job.every
            job.work()
"""
FILES = {
    ".gitignore": "__pycache__/\n",
    "scheduler.py": f"""\
import time
from dataclasses import dataclass


@dataclass
class Job:
    work: object
    every: int = 3600
    next_run: int = 0
    failures: int = 0


def run_due(jobs, now):
    for job in list(jobs):
        if job.next_run <= now:
{_RUN}""",
    "test_scheduler.py": """\
from unittest import TestCase, mock

from scheduler import Job, run_due


class Scheduler(TestCase):
    def test_a_job_waits_for_its_turn(self):
        job = Job(mock.Mock())
        run_due([job], now=0)
        run_due([job], now=60)
        self.assertEqual(job.work.call_count, 1)
""",
}

_NEW_TESTS = """\
class Scheduler(TestCase):
    @mock.patch("time.sleep", side_effect=AssertionError("the other jobs were held up"))
    def test_a_failed_job_is_retried_once(self, sleep):
        work = mock.Mock(side_effect=[OSError, None, None, None])
        jobs = [Job(work)]
        for now in (0, 30):
            run_due(jobs, now)
        self.assertEqual(work.call_count, 2)

"""
_SLEEPING = """\
            job.next_run = now + job.every
            for tries in range(5):
                try:
                    job.work()
                    break
                except Exception:
                    time.sleep(2**tries)
"""
_QUEUED = """\
            job.next_run = now + job.every
            try:
                job.work()
                job.failures = 0
            except Exception:
                job.failures += 1
                if job.failures < 5:
                    jobs.append(Job(job.work, next_run=now + 2**job.failures))
"""
_RETRIED = "        self.assertEqual(work.call_count, 2)\n"
_NEXT_HOUR = """\
        run_due(jobs, now=3630)
        self.assertEqual(work.call_count, 3, "the job ran twice in one hour")
"""
_TEST = "python -m unittest"


def _add_retries(agent: Player) -> None:
    agent.prompt("the nightly export died on a network blip again. can jobs just retry?")
    report = "run_due() calls each job in turn on one thread, and lets any error escape."
    with agent.subagent("Explore", "Find where jobs are run", report):
        agent.bash("git grep -n 'work('")
        agent.read("scheduler.py")
    agent.edit("test_scheduler.py", "class Scheduler(TestCase):\n", _NEW_TESTS)
    agent.edit("scheduler.py", _RUN, _SLEEPING)
    agent.bash(_TEST)
    agent.say(
        "I tried sleeping in a loop around the job, but that blocks every other job because the "
        "scheduler runs them one at a time."
    )
    agent.bash("git restore scheduler.py")
    agent.edit("scheduler.py", _RUN, _QUEUED)
    agent.bash(_TEST)
    agent.bash("git commit -am 'Retry failed jobs without holding up the others'")
    agent.stop(
        "Failed jobs are now retried. I chose exponential backoff for the retry delay instead of "
        "a fixed delay, because it spares a service that is already struggling."
    )


def _change_the_delay(agent: Player) -> None:
    agent.prompt("scrap the backoff, ops need to know when it'll retry. make it a fixed 30s delay")
    agent.say(
        "Switching the retry delay to a fixed 30 seconds instead of exponential backoff, because "
        "operations needs retry times that it can predict."
    )
    agent.edit("scheduler.py", "2**job.failures", "30")
    agent.edit("scheduler.py", "import time\n", "")
    agent.bash(_TEST)
    agent.bash(
        "git commit -am 'Wait a fixed 30 seconds between tries' -m 'A job that raises is now tried "
        "up to five times, 30 seconds apart, while the other jobs keep running. After that it "
        "waits for its next regular run.'"
    )
    agent.stop("Done, failed jobs now retry every 30 seconds.")


def _fix_doubled_runs(agent: Player) -> None:
    agent.prompt("on staging the export runs twice an hour ever since it failed once??")
    agent.edit("test_scheduler.py", _RETRIED, _RETRIED + _NEXT_HOUR)
    agent.bash(_TEST)
    agent.say(
        "The root cause of the doubled runs was that `run_due` queued a copy of the job, so the "
        "copy and the original both ran every hour. The fix is to move `next_run` on the original "
        "instead of queueing a copy."
    )
    copy = "jobs.append(Job(job.work, next_run=now + 30))"
    agent.edit("scheduler.py", copy, "job.next_run = now + 30")
    agent.bash(_TEST)
    agent.bash("git commit -am 'Keep one schedule for a retried job'")
    agent.stop("Fixed and committed.\n\nStill to do: report a job that has used up its five tries.")


def play(agent: Player) -> None:
    _add_retries(agent)
    _change_the_delay(agent)
    _fix_doubled_runs(agent)
