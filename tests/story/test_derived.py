"""Decisions that are read from prose: when they are read, shared, corrected and erased."""

import json
import threading

import msgspec
import pytest

from tests.support.prose import CHOICE, OTHER_CHOICE, decided, work
from trajectories import api
from trajectories.app import refresh
from trajectories.errors import BadInput, NotFound
from trajectories.model import Decision, Event, Rank, event_id
from trajectories.project import close_stores
from trajectories.store import derived as marks
from trajectories.store import events
from trajectories.story import derived, findings

SCRAP = "Scrap that, don't put retries back on the queue. Use a timer thread instead."


def test_a_derived_decision_reaches_every_reader_with_its_source(repo):
    task = work(repo)
    (decision,) = decided(repo, task)
    source = decision.as_decision["readFrom"]
    assert CHOICE in api.around(repo.project(), source, 0)[0].content
    assert decision.content in json.dumps(repo.json("export", task, "--format", "json"))
    (hit,) = api.search(repo.project(), "scheduler thread", api.Filters(types=("decision",))).hits
    assert (hit.event_id, hit.read_from) == (decision.id, source)
    assert f"derived from {source}" in repo.run("lessons", "--decisions").stdout
    assert f'{decision.content}" (derived)' in repo.session().context


def test_a_tool_call_reads_nothing_and_a_session_start_does(repo):
    client = repo.session()
    client.prompt("Retry the jobs that fail in the scheduler")
    client.write("retry.py", "TRIES = 5\n")
    client.stop(CHOICE)
    client.prompt("Now show me the file")
    client.read("retry.py")
    store = api.open_project(repo.root, repo.environment(), drain=False).store
    assert store.value("SELECT count(*) FROM event WHERE type = 'decision'") == 0
    assert "instead of sleeping" in client.start("compact").partition("Decisions that stand")[2]


def test_reading_again_changes_nothing(repo, monkeypatch):
    task = work(repo)
    before = decided(repo, task), repo.project().store.last_seq
    monkeypatch.setattr(derived, "VERSION", derived.VERSION + 1)
    assert (decided(repo, task), repo.project().store.last_seq) == before


def test_an_old_record_gains_decisions_and_loses_process_answers(repo):
    task = work(repo)
    store, reply = repo.project().store, events.latest(repo.project().store, task, "reply")
    pick = Decision(
        question="Which PR would you like me to review?", chosen="#7", derived="question"
    )
    old = Event(id=event_id("pick"), ts=reply.ts, type="decision", content=pick.sentence)
    old.raw, old.trajectory, old.session = msgspec.to_builtins(pick), task, reply.session
    with store.transaction():
        store.append(events.event_record(old, Rank.OBSERVED))
        store.execute("DELETE FROM record WHERE rank = ?", Rank.DERIVED)
        store.execute("DELETE FROM event WHERE instr(rest, 'readFrom')")
        store.execute("DELETE FROM local WHERE key GLOB 'stale:*' OR key GLOB 'derived:*'")
    assert [each.content for each in decided(repo, task)] == [CHOICE]
    assert not api.search(repo.project(), "review").hits


def add_reads(store, task, count):
    last = events.newest(store, task, 1)[0]
    with store.transaction():
        for n in range(count):
            step = Event(id=event_id(str(n)), ts=last.ts + 1, type="tool_call", content="Read a.py")
            step.trajectory, step.session, step.kind = task, last.session, "read"
            store.append(events.event_record(step))


def test_a_hook_reads_only_the_end_of_a_long_trajectory(repo):
    task = work(repo, finish=False)
    store = api.open_project(repo.root, repo.environment(), drain=False).store
    add_reads(store, task, 700)
    assert "Decisions that stand" not in repo.session().context
    assert marks.stale_mark(store, task) < 0
    assert [each.content for each in decided(repo, task)] == [CHOICE]
    assert marks.stale_mark(store, task) == 0


def test_recording_a_note_reads_no_prose(repo):
    task = work(repo, finish=False)
    repo.run("note", "The queue is drained at night")
    store = api.open_project(repo.root, repo.environment(), drain=False).store
    assert store.value("SELECT count(*) FROM event WHERE type = 'decision'") == 0
    assert [each.content for each in decided(repo, task)] == [CHOICE]


def test_after_an_upgrade_old_work_is_read_only_when_it_is_wanted(repo, monkeypatch):
    oldest, project = work(repo), repo.project()
    for n in range(55):
        api.new(project, f"Task {n}")
    monkeypatch.setattr(derived, "VERSION", derived.VERSION + 1)
    derived.step(project, backlog=False)
    left = marks.stale(project.store)
    assert (len(left), left[-1]) == (6, oldest)
    api.search(project, "scheduler")
    assert marks.stale(project.store) == []


def test_show_reads_only_the_end_of_a_long_trajectory_that_is_being_worked_on(repo):
    task = work(repo, finish=False)
    store = api.open_project(repo.root, repo.environment(), drain=False).store
    add_reads(store, task, 3001)
    repo.run("show", task)
    assert marks.stale_mark(store, task) < 0
    assert [each.content for each in decided(repo, task)] == [CHOICE]


def test_forgetting_the_source_erases_the_decision_and_its_corrections(repo):
    task = work(repo)
    (decision,) = decided(repo, task)
    api.confirm_decision(repo.project(), decision.id)
    api.complete(repo.project(), task, write=False)
    assert decision.id in api.forget(repo.project(), decision.as_decision["readFrom"]).events
    assert decided(repo, task) == []
    home = repo.project().home
    assert not [p for p in home.rglob("*") if p.is_file() and b"one thread" in p.read_bytes()]


def test_a_forgotten_decision_is_not_read_again(repo, monkeypatch):
    task = work(repo)
    api.forget(repo.project(), decided(repo, task)[0].id)
    monkeypatch.setattr(derived, "VERSION", derived.VERSION + 1)
    assert decided(repo, task) == []


def test_plans_and_commit_bodies_are_searchable_even_after_a_prune(repo):
    client = repo.session()
    client.prompt("Plan the cache for the price list")
    plan = "# Cache prices\n\nRead the list once.\n\n## Risks\n\nA stampede at midnight."
    client.tool("ExitPlanMode", {"plan": plan}, {"plan": plan})
    client.write("cache.py", "TTL = 60\n")
    client.bash("git add . && git commit -m 'Cache prices' -m 'The wholesaler throttles us.'")
    client.stop()
    api.prune(repo.project(), repo.project().now() + 1000)
    for word in ("stampede", "wholesaler"):
        assert word in api.search(repo.project(), word).hits[0].snippet


def test_corrections_win_over_a_new_reading_and_can_be_undone(repo, monkeypatch):
    task = work(repo)
    (decision,) = decided(repo, task)

    def shown():
        monkeypatch.setattr(derived, "VERSION", derived.VERSION + 1)
        return [(e.id, e.content, e.raw.get("corrected")) for e in decided(repo, task)]

    assert f"Dismissed {decision.id}" in repo.run("review", "--reject", decision.id[:10]).stdout
    assert shown() == []
    assert not api.search(repo.project(), "sleeping", api.Filters(types=("decision",))).hits
    repo.run("review", "--undo", decision.id)
    assert shown() == [(decision.id, CHOICE, None)]
    repo.run("review", "--edit", decision.id, "--text", "Retries are requeued")
    assert shown() == [(decision.id, "Retries are requeued", "reworded")]
    assert api.search(repo.project(), "requeued").hits[0].event_id == decision.id
    repo.run("review", "--undo", decision.id)
    repo.run("review", "--accept", decision.id)
    assert shown() == [(decision.id, CHOICE, "confirmed")]


def test_a_change_of_mind_leaves_the_old_choice_out_of_the_brief(repo):
    client = repo.session()
    task = work(repo, client)
    client.prompt(SCRAP)
    client.write("retry.py", "TIMER = True\n")
    client.stop("Done.")
    assert [
        e for e in decided(repo, task) if e.content == CHOICE and "replacedBy" not in e.raw
    ] == []
    assert "instead of sleeping" not in api.brief(repo.project(), task)


def test_a_dismissal_holds_when_the_matter_is_said_again(repo):
    client = repo.session()
    task = work(repo, client)
    api.dismiss_decision(repo.project(), decided(repo, task)[0].id)
    client.prompt("Commit the retries")
    client.bash(f"git add . && git commit -m 'Queue retries' -m '{CHOICE} That keeps jobs moving.'")
    client.stop(OTHER_CHOICE)
    assert not [each for each in decided(repo, task) if "sleeping" in each.content]


def test_only_a_person_corrects_and_only_what_is_derived(repo):
    task = work(repo)
    project, (decision,) = repo.project(), decided(repo, task)
    stated = api.decision(project, "Tries", "Five", ref=task)
    with pytest.raises(BadInput, match="takes a person"):
        api.dismiss_decision(repo.session().project(), decision.id)
    with pytest.raises(BadInput, match="--supersedes"):
        api.dismiss_decision(project, stated.id)
    with pytest.raises(BadInput, match="is empty"):
        api.reword_decision(project, decision.id, " ")
    with pytest.raises(BadInput, match="has not been"):
        api.restore_decision(project, decision.id)
    with pytest.raises(NotFound):
        api.confirm_decision(project, "evt_nothing")


def test_a_teammates_why_gives_the_reason_from_the_story_file(repo, tmp_path):
    client = repo.session()
    task = work(repo, client)
    client.prompt("Commit it")
    client.bash("git add . && git commit -m 'Retry failed jobs'")
    client.stop()
    assert "one thread" in repo.run("why", "retry.py").stdout
    repo.run("complete", task)
    repo.git("add", ".")
    repo.git("commit", "-m", "Add the story")
    repo.git("clone", str(repo.root), str(tmp_path / "clone"))
    teammate = type(repo)(tmp_path / "clone", {"TRAJECTORY_HOME": str(tmp_path / "theirs")})
    assert "one thread" in teammate.run("why", "retry.py").stdout
    teammate.run("import", str(next(teammate.root.rglob("*.trajectory.json"))))
    assert [each.content for each in decided(teammate, task)] == [CHOICE]


def test_spare_time_leaves_a_busy_trajectory_until_it_pauses(repo, monkeypatch):
    task = work(repo)
    project = repo.project()
    with project.store.transaction():
        marks.set_stale_mark(project.store, task, 1)
    monkeypatch.setattr(derived, "_SHORT", 1)
    assert not derived.step(project, busy=False)
    assert marks.stale_mark(project.store, task)
    monkeypatch.setattr(derived, "_SHORT_PAUSE", 0)
    derived.step(project, busy=False)
    assert not marks.stale_mark(project.store, task)


@pytest.fixture
def readings(monkeypatch):
    """The trajectory of each reading, as it begins."""
    begun, read = [], findings.changed_records

    def counted(store, trajectory, *found, **how):
        begun.append(trajectory)
        return read(store, trajectory, *found, **how)

    monkeypatch.setattr(findings, "changed_records", counted)
    return begun


def unread(repo):
    return api.open_project(repo.root, repo.environment(), drain=False)


def test_a_turn_that_was_read_ahead_is_not_read_again_for_a_brief(repo, readings):
    client = repo.session()
    task = work(repo, client, finish=False)
    readings.clear()
    for _ in range(2):
        derived.read_ahead(unread(repo), lambda: False)
    assert not events.of_type(unread(repo).store, task, "decision")
    # This hook also meets the transcript's copy of the last reply.
    assert "instead of sleeping" in client.start("compact").partition("Decisions that stand")[2]
    assert readings == [task]


def test_what_was_read_ahead_is_dropped_after_a_change_of_mind(repo):
    client = repo.session()
    work(repo, client, finish=False)
    derived.read_ahead(unread(repo), lambda: False)
    client.prompt(SCRAP)
    client.write("retry.py", "TIMER = True\n")
    client.stop("Done.")
    assert "instead of sleeping" not in client.start("compact")


def test_an_end_that_was_read_ahead_does_not_pass_for_the_whole(repo, monkeypatch):
    client = repo.session()
    task = work(repo, client, finish=False)
    client.prompt("Now show me the file")
    client.stop("Here it is.")
    monkeypatch.setattr(derived, "_LATEST_EVENTS", 2)
    derived.read_ahead(unread(repo), lambda: False)
    assert [each.content for each in decided(repo, task)] == [CHOICE]


def test_a_brief_takes_over_a_reading_that_is_giving_way_to_it(repo, readings, monkeypatch):
    client = repo.session()
    task = work(repo, client, finish=False)
    readings.clear()
    monkeypatch.setattr("trajectories.spare_time.GIVE_WAY_SECONDS", 600)
    paused = threading.Event()

    def read():
        derived.read_ahead(unread(repo), lambda: paused.set() or True)
        close_stores()

    threading.Thread(target=read, daemon=True).start()
    assert paused.wait(30)
    assert "instead of sleeping" in client.start("compact").partition("Decisions that stand")[2]
    assert readings == [task]


def test_a_reply_is_read_again_only_if_it_changes(repo):
    task, project = work(repo, finish=False), unread(repo)
    derived.update(project, task)
    before = project.store.last_seq
    refresh.catch_up(project, prose=False)
    assert project.store.last_seq > before and not marks.stale_mark(project.store, task)
    events.amend(project.store, events.latest(project.store, task, "reply"), {"content": "Done."})
    assert marks.stale_mark(project.store, task)


def test_a_recap_is_read_though_another_trajectory_changed_later(repo):
    client = repo.session()
    client.prompt("Retry the jobs that fail in the scheduler")
    client.write("retry.py", "TRIES = 5\n")
    client.stop(CHOICE)
    assert "instead of sleeping" in client.start("compact").partition("Decisions that stand")[2]
    client.prompt(SCRAP)
    client.write("retry.py", "TIMER = True\n")
    client.stop("Done.")
    client.end()
    elsewhere = repo.worktree("other").session()
    elsewhere.prompt("Store the prices as integer cents")
    elsewhere.stop(OTHER_CHOICE)
    brief = repo.session().context
    assert "The last session here" in brief and "instead of sleeping" not in brief


def test_in_the_worker_a_hook_reads_only_the_trajectory_that_it_quotes(repo, readings):
    task = work(repo, finish=False)
    readings.clear()
    derived.update_for_hook(unread(repo), "", warm=True)
    assert readings == []
    derived.update_for_hook(unread(repo), "", warm=False)
    assert readings == [task]


@pytest.mark.parametrize("wording", ["", "Retries go to a timer."])
def test_words_that_a_person_refused_are_not_the_outcome_either(repo, wording):
    task = work(repo)
    (decision,) = decided(repo, task)
    assert "back on the queue" in api.export(repo.project(), task)
    if wording:
        api.reword_decision(repo.project(), decision.id, wording)
    else:
        api.dismiss_decision(repo.project(), decision.id)
    assert "back on the queue" not in api.export(repo.project(), task)


def test_a_reply_that_was_rewound_is_not_the_outcome(repo):
    task, store = work(repo), repo.project().store
    with store.transaction():
        for event in events.of_type(store, task, "reply"):
            events.amend(store, event, {"raw": {"undone": True}})
    assert "back on the queue" not in api.export(repo.project(), task)
