"""A session with no markers whose reply gives a choice and its reason."""

from trajectories import api

CHOICE = (
    "The root cause is that the scheduler has one thread, so a sleep would hold up every job. "
    "The fix is to put retries back on the queue instead of sleeping."
)
OTHER_CHOICE = (
    "I decided to store prices as integer cents rather than floats, because floats lose "
    "precision when totals are rounded."
)


def work(repo, client=None, finish=True):
    """Returns the trajectory's id. Without `finish`, no command has run since the reply."""
    task = api.new(repo.project(), "Retry failed jobs").trajectory.id
    client = client or repo.session()
    client.start()
    client.prompt("Retry the jobs that fail in the scheduler")
    client.write("retry.py", "TRIES = 5\n")
    client.stop(CHOICE)
    if finish:
        repo.project()
    return task


def decided(repo, task, detail="steps"):
    story = api.story(repo.project(), task, detail)
    return [event for event in story.events if event.type == "decision"]
