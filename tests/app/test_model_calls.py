"""A model's account of finished chapters: when it is asked for, and what becomes of its words."""

import json
import shlex
import sys

import pytest

from tests.support.model_command import (
    DECISION,
    OUTCOME,
    REPLY,
    TITLE,
    Model,
    answer,
    claim,
    configure,
    finished,
)
from tests.support.prose import OTHER_CHOICE, decided
from tests.support.sync_machines import settle
from trajectories import api, times
from trajectories.app import model_calls
from trajectories.maintenance import model_offer
from trajectories.store import events
from trajectories.story.by_model.prompt import LIMIT


@pytest.fixture
def model(tmp_path):
    model = Model(tmp_path / "model")
    configure(model.command)
    return model


def page(repo, task):
    return repo.run("export", task, "--format", "markdown").stdout.replace("\\", "")


def said(repo, task):
    return [each.content for each in decided(repo, task) if "replacedBy" not in each.raw]


def test_its_words_replace_the_quoted_ones_and_are_marked_everywhere(repo, model):
    task = finished(repo)
    model.rewrite(repo)
    model.rewrite(repo)
    assert len(model.prompts) == 1
    assert said(repo, task) == [f"(AI) {DECISION}"]
    assert api.story(repo.project(), task).chapters[0].title == f"(AI) {TITLE}"
    text = page(repo, task)
    assert f"# (AI) {TITLE}" in text and f"(AI) {OUTCOME}" in text
    assert "written by a model" in text and "quoted" not in text
    assert f"(AI) {TITLE}" in repo.run("list").stdout
    assert f"(AI) {TITLE}" in repo.session().context
    for shown in (
        repo.run("lessons", "--decisions").stdout,
        repo.run("search", "scheduler thread").stdout,
        repo.run("why", "retry.py").stdout,
    ):
        assert 0 < shown.count("Retries go back") == shown.count("(AI) Retries go back")


@pytest.mark.parametrize(
    "wrong",
    [
        claim(DECISION, 3),
        claim(DECISION, 0),
        claim(DECISION, 1),
        {"text": DECISION, "cites": []},
        {"text": DECISION},
        claim(""),
        claim("Failed jobs are retried up to 50 times."),
        claim("Failed jobs are retried up to 3 times."),
        claim("Retries go back on the queue in `retry_queue`."),
        claim("Retries use Redis streams with exponential backoff."),
        claim(f"{DECISION} Customers approved the design."),
        claim("The fix is sleeping instead of putting retries back on the queue."),
        claim("Failed jobs are not retried up to 5 times, 30 seconds apart."),
        7,
    ],
)
def test_a_claim_that_its_sources_do_not_bear_out_is_dropped(repo, model, wrong):
    task = finished(repo)
    quoted = said(repo, task)
    model.rewrite(repo, answer(decisions=[wrong]))
    assert said(repo, task) == quoted != []
    assert api.story(repo.project(), task).trajectory.title == f"(AI) {TITLE}"


@pytest.mark.parametrize(
    "program",
    ["print('Sorry')", "print('{}')", "", "exit('Not logged in')", "import time; time.sleep(30)"],
)
def test_a_failure_leaves_the_quoted_story(repo, program):
    task = finished(repo)
    before = page(repo, task)
    configure(shlex.join([sys.executable, "-S", "-c", program]), "seconds = 1")
    assert model_calls.step(repo.project())
    assert not model_calls.step(repo.project())
    assert page(repo, task) == before
    assert model_calls.check(repo.project())[0].ok == (program == "print('{}')")


def test_a_command_that_fails_rests_for_an_hour(repo, model, monkeypatch):
    finished(repo)
    finished(repo, "Store the prices exactly", OTHER_CHOICE * 2)
    configure("no-such-model-command")
    model.rewrite(repo)
    configure(model.command)
    model.rewrite(repo)
    assert model.prompts == []
    later = times.now() + times.HOUR + 1
    monkeypatch.setattr(times, "now", lambda: later)
    model.rewrite(repo)
    assert len(model.prompts) == 1


def test_a_chapter_in_progress_waits_and_the_daily_cap_holds(repo, model, monkeypatch):
    configure(model.command, "daily_calls = 1")
    client = repo.session()
    client.start()
    client.prompt("Store the prices exactly")
    client.stop(OTHER_CHOICE * 2)
    model.rewrite(repo)
    assert model.prompts == []
    client.end()
    finished(repo)
    model.rewrite(repo)
    assert len(model.prompts) == 1
    assert f"1 of 1 calls today, {len(model.prompts[0]):,} characters" in str(
        model_calls.check(repo.project())
    )
    tomorrow = times.now() + times.DAY
    monkeypatch.setattr(times, "now", lambda: tomorrow)
    model.rewrite(repo)
    assert len(model.prompts) == 2


@pytest.mark.parametrize("own", ["", "rewrite = true", "command = {}"])
def test_a_repository_can_neither_turn_it_on_nor_name_the_command(repo, model, own):
    command = json.dumps(model.command)
    (repo.project().home / "config.toml").write_text(f"[llm]\n{own.format(command)}\n")
    repo.write(".trajectory/config.toml", f"[llm]\nrewrite = true\ncommand = {command}\n")
    finished(repo)
    model_calls.step(
        repo.project({"TRAJECTORY_LLM_REWRITE": "1", "TRAJECTORY_LLM_COMMAND": model.command})
    )
    assert model.prompts == []


def test_no_hook_or_command_asks(repo, model):
    task = finished(repo)
    repo.session().start()
    repo.run("complete", task, "--no-write")
    assert model.prompts == []


def test_the_prompt_is_redacted_and_bounded(repo, model):
    token = "ghp_" + "a1B2" * 9
    client = repo.session()
    client.prompt(f"Retry the jobs of Zanzibar with {token}")
    for number in range(60):
        client.say(f'Step {number} is "done". ' + REPLY * 10)
    client.stop(REPLY)
    client.end()
    repo.project()
    configure(model.command, "[privacy]\nredact = ['Zanzibar']")
    model.rewrite(repo)
    (prompt,) = model.prompts
    assert "Retry the jobs of" in prompt and token not in prompt and "Zanzibar" not in prompt
    assert LIMIT * 0.9 < len(prompt) <= LIMIT


@pytest.mark.parametrize("source", ["prompt", "reply"])
def test_forgetting_anything_that_it_saw_erases_its_words(repo, model, source):
    task = finished(repo)
    model.rewrite(repo)
    repo.run("complete", task)
    api.forget(repo.project(), events.latest(repo.project().store, task, source).id)
    model.rewrite(repo)
    assert len(model.prompts) == 1
    files = [*repo.project().home.rglob("*"), *(repo.root / ".trajectory").rglob("*")]
    stored = b"".join(path.read_bytes() for path in files if path.is_file())
    assert [each for each in (TITLE, OUTCOME, DECISION) if each.encode() in stored] == []


@pytest.mark.parametrize("cites", [[1], [1, 2]])
def test_what_needs_typed_words_stays_local(repo, model, cites):
    task = finished(repo)
    text = "Retry failed jobs for Zanzibar" if 2 in cites else "Zanzibar keeps complaining"
    typed = claim(text, *cites)
    model.rewrite(repo, answer(typed, typed, [typed, DECISION]))
    assert api.story(repo.project(), task).trajectory.title == f"(AI) {text}"
    assert f"(AI) {text}" in said(repo, task)
    repo.run("complete", task)
    files = [path for path in (repo.root / ".trajectory").rglob("*") if path.is_file()]
    shared = "".join(path.read_text() for path in files)
    assert DECISION in shared and "Zanzibar" not in shared


def test_a_teammate_gets_the_marked_words_and_no_typed_ones(team, model, monkeypatch):
    ann, bob = team.machines(2)
    monkeypatch.setenv("TRAJECTORY_HOME", ann.env["TRAJECTORY_HOME"])
    configure(model.command)
    task = finished(ann)
    typed = claim("Retry failed jobs for Zanzibar", 1, 2)
    model.rewrite(ann, answer(decisions=[typed, DECISION]))
    ann.run("complete", task, "--no-write")
    settle(ann, bob)
    assert "Zanzibar" not in team.dump()
    text = page(bob, task)
    assert f"(AI) {TITLE}" in text and f"(AI) {OUTCOME}" in text
    assert said(bob, task) == [f"(AI) {DECISION}"]


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("wording", [None, "Nothing may block the only worker."])
def test_a_correction_wins_whether_it_came_before_or_after(repo, model, first, wording):
    task = finished(repo)
    if not first:
        model.rewrite(repo)
    (decision,) = decided(repo, task)
    if wording:
        api.reword_decision(repo.project(), decision.id, wording)
    else:
        api.dismiss_decision(repo.project(), decision.id)
    model.rewrite(repo)
    assert said(repo, task) == ([wording] if wording else [])


def test_a_given_title_and_summary_win(repo, model):
    task = api.new(repo.project(), "My title").trajectory.id
    finished(repo)
    repo.run("complete", task, "--summary", "My summary.", "--no-write")
    model.rewrite(repo)
    text = page(repo, task)
    assert "# My title" in text and "My summary." in text and OUTCOME not in text
    assert said(repo, task) == [f"(AI) {DECISION}"]


def test_a_later_chapter_replaces_a_decision(repo, model):
    task = api.new(repo.project(), "Retries").trajectory.id
    finished(repo)
    model.rewrite(repo)
    later = "A timer wheel now holds waiting work, because it keeps the order of deadlines."
    finished(repo, "Keep the order of deadlines", f"{later} " + "It has a slot a second. " * 5)
    model.rewrite(repo, answer(None, None, [claim(later, replaces="retries on the queue")]))
    assert said(repo, task) == [f"(AI) {later}"]


def test_a_change_of_mind_after_the_chapter_overturns_its_decision(repo, model):
    task = api.new(repo.project(), "Retries").trajectory.id
    finished(repo)
    model.rewrite(repo)
    assert f"(AI) {DECISION}" in repo.session().context
    finished(repo, "Scrap that, take the retries off the scheduler queue", "Done.")
    assert said(repo, task) == []
    assert DECISION not in repo.session().context


@pytest.mark.parametrize(
    "before",
    [
        None,
        "# Mine\n[brief]\ncharacters = 900",
        "\ufeff[LLM] # Mine\r\nseconds = 9\r\n[brief]\r\n",
        "[llm]\ncommand = 'mine'\n",
    ],
)
def test_accepting_the_offer_keeps_the_other_settings(project, before):
    path = project.home / "config.toml"
    if before:
        path.write_bytes(before.encode())
    model_offer.turn_on(project.home, model_offer.CLAUDE)
    settings = model_offer.own_settings(project.home)
    assert settings.rewrite
    assert settings.command == ("mine" if "mine" in (before or "") else model_offer.CLAUDE)
    assert set((before or "").lstrip("\ufeff").splitlines()) <= set(path.read_text().splitlines())
