"""Decisions, changes of mind and dead ends, read from made-up sessions."""

import pytest

from trajectories.model import Event
from trajectories.story.prose import read
from trajectories.story.prose.sentences import sentences_in

BACKOFF = "We'll use exponential backoff for the retries because the gateway throttles bursts."
FIXED = (
    "Retries now wait a fixed delay instead of exponential backoff, because ops needs set times."
)
CAUSE = (
    "The root cause is that `next_run` was set before the job ran, so a retry was scheduled twice."
    " The fix is to set it afterwards."
)
PLAN = """# Plan: Move carts to SQLite

## Context

Carts are lost whenever Redis restarts, because it runs without persistence.

## Approach

Store carts in SQLite instead of Redis, so that they survive a restart.

## Verification

Run the cart tests twice, because the first run creates the database.
"""


def prompt(text):
    return {"type": "prompt", "content": text}


def reply(text, **fields):
    return {"type": "reply", "content": text, **fields}


def call(kind, given="", outcome="ok", **fields):
    excerpt = {"input": given}
    return dict(type="tool_call", content="", kind=kind, outcome=outcome, excerpt=excerpt, **fields)


def edit(path="jobs/retry.py"):
    return call("edit", files=[path])


def pick(question, chosen, reasoning, **raw):
    raw |= {"question": question, "chosen": chosen, "reasoning": reasoning, "derived": "question"}
    return {"type": "decision", "content": f"{question} {chosen}", "raw": raw}


ASK = prompt("Retry the jobs that fail")


def found(*steps):
    return read(
        Event(**{"id": f"evt_{n}", "ts": n * 1000, "session": "one", **step})
        for n, step in enumerate(steps)
    )


def standing(*steps):
    return [each.text for each in found(*steps) if not each.replaced_by and each.kind != "dead_end"]


def test_a_choice_has_its_rejected_option_its_files_and_its_source():
    (choice,) = found(ASK, edit(), reply(f"Done! {FIXED} Shall I push?"))
    assert (choice.kind, choice.text, choice.source) == ("choice", FIXED, "evt_2")
    assert choice.rejected == "exponential backoff"
    assert (choice.files, choice.origin, choice.typed) == (["jobs/retry.py"], "reply", False)


@pytest.mark.parametrize(
    "text",
    [
        BACKOFF,
        CAUSE,
        "I went with SQLite rather than Postgres, since the tool has to run with no server.",
        "We'll keep the cache in memory because a disk write on each request would be too slow.",
        "Switched the parser to streaming so that large uploads no longer exhaust memory.",
        "I’m using a lock file instead of a database flag because two hosts share the folder.",
    ],
)
def test_a_reason_that_is_stated_outright_is_found_before_or_after_the_work(text):
    assert standing(ASK, reply(text), edit(), reply("Done.")) == [text]
    assert standing(ASK, edit(), reply(text)) == [text]


@pytest.mark.parametrize(
    "text",
    [
        "Let me read the scheduler first, because the retries are probably in there.",
        "We could use a queue instead of sleeping, because the scheduler has one thread.",
        "Should I use a fixed delay instead, because it is easier to predict?",
        "This avoids the deadlock, because it no longer takes the lock twice.",
        "The cause is probably a stale cache, so the fix might be to clear it on start.",
        "Removed the unused import because the linter complained about it.",
        "Rebased onto main instead of merging, because the PR had conflicts.",
        f"The ticket says:\n\n> {FIXED}",
        f"```\n{FIXED}\n```",
        f"## Options\n\n- {FIXED}",
        "I changed the handler because of the following:\n```\nKeyError\n```",
    ],
)
def test_narration_proposals_chores_and_quotations_are_no_decisions(text):
    assert found(ASK, edit(), reply(text)) == []


def test_a_proposal_counts_once_it_is_taken_up():
    proposal = "The fix is to put retries on the queue, because a sleep holds up every other job."
    assert standing(ASK, reply(proposal)) == []
    assert standing(ASK, reply(proposal), prompt("Rename the logger"), edit("log.py")) == []
    assert standing(ASK, reply(proposal), prompt("Yes, do it"), edit()) == [proposal]


def test_a_matter_is_told_once_however_often_it_is_repeated():
    body = "Retries wait a fixed delay instead of exponential backoff, because ops needs set times."
    commit = call("commit", f"git commit -m 'Use a fixed retry delay' -m '{body}'")
    assert len(found(ASK, reply(FIXED), edit(), commit, reply(f"Committed. {FIXED}"))) == 1


def test_a_commit_body_is_read_across_its_wrapped_lines_and_without_trailers():
    message = (
        "fix(jobs): set next_run after the job\n\nA retry was scheduled twice because next_run was"
        " set\nbefore the job ran.\n\nSigned-off-by: A Person <a@example.com>"
    )
    script = f"git commit -m \"$(cat <<'EOF'\n{message}\nEOF\n)\""
    assert standing(ASK, edit(), call("commit", script)) == [
        "Set next_run after the job. A retry was scheduled twice because next_run was set before"
        " the job ran."
    ]
    assert standing(ASK, edit(), call("commit", script, outcome="failed")) == []


def test_a_plan_counts_if_it_is_approved_or_pasted_to_be_carried_out():
    (approved,) = found(ASK, call("plan", PLAN), edit())
    assert "Store carts in SQLite instead of Redis" in approved.text and not approved.typed
    (pasted,) = found(prompt(f"Implement the following plan:\n\n{PLAN}"), edit())
    assert (pasted.text, pasted.typed) == (approved.text, True)
    assert found(ASK, call("plan", PLAN, outcome="refused")) == []
    assert found(prompt(f"What do you make of this?\n\n{PLAN}"), edit()) == []


def test_a_plan_that_the_client_carries_into_a_new_session_is_the_agents_own():
    end = "If you need specific details from before exiting plan mode, read the transcript."
    (handed_over,) = found(prompt(f"Implement the following plan:\n\n{PLAN}\n{end}"), edit())
    assert not handed_over.typed


def test_a_persons_own_instruction_is_a_decision_that_stays_local():
    order = "Use integer cents instead of floats, because the totals must add up exactly."
    (choice,) = found(prompt(order), edit())
    assert (choice.text, choice.typed, choice.rejected) == (order, True, "floats")
    assert found(prompt(f'Use this review: "{order}"'), edit()) == []


def test_a_pick_is_a_decision_unless_it_is_about_the_process():
    why = "No server is needed, so the tool also works offline."
    asked = "Where should the carts be stored?"
    (choice,) = found(ASK, pick(asked, "SQLite", why, offered=True), edit())
    assert (choice.text, choice.typed) == (f"{asked} SQLite. {why}", False)
    assert found(ASK, pick(asked, "SQLite", why), edit())[0].typed
    assert found(ASK, pick("Which PR would you like me to review?", "#7", why), edit()) == []


def test_what_a_marker_states_is_not_repeated():
    stated = {"type": "decision", "content": "Retry delay: fixed, not exponential backoff"}
    assert found(ASK, edit(), reply(FIXED), stated) == []


def test_the_resolution_of_a_merge_is_no_decision():
    assert found(prompt("Fix the merge conflicts"), edit(), reply(FIXED)) == []


def test_a_subagents_report_is_not_read():
    assert found(ASK, edit(), reply(FIXED, agent="claude-code/Explore")) == []


@pytest.mark.parametrize(
    "objection",
    [
        "Scrap that, use a fixed delay",
        "No, go with a fixed delay instead",
        "Actually let's do a fixed 30 second delay",
        "I changed my mind: fixed delay please",
        "Don't use backoff. Wait 30 seconds each time.",
        "undo that",
        "Scrap that, use a fixed delay. Our support staff say that customers stare at the spinner.",
        "Hmm, I'd prefer a fixed delay between the retries here.",
    ],
)
@pytest.mark.parametrize("session", ["one", "two"])
def test_a_choice_that_a_person_overturns_no_longer_stands(objection, session):
    later = [step | {"session": session} for step in (prompt(objection), edit(), reply("Done."))]
    assert BACKOFF not in standing(ASK, reply(BACKOFF), edit(), *later)


def test_the_new_choice_replaces_the_old_one():
    steps = ASK, reply(BACKOFF), edit(), prompt("Ops wants something else"), edit(), reply(FIXED)
    old, new = found(*steps)
    assert (old.text, old.replaced_by, new.text, new.replaced_by) == (BACKOFF, new.id, FIXED, "")


@pytest.mark.parametrize(
    "later",
    [
        "Now add a counter of retries to the dashboard",
        "Don't revert that. Add a log line.",
        "Actually, also rename the logger",
        "Revert the README change",
        "Now add an undo button to the editor",
        "Add a revert command for price changes",
        "Also make the migration roll back on error",
        "I'd prefer a darker header on the dashboard",
        "No, the dashboard title should be bold",
    ],
)
def test_a_choice_outlives_other_requests(later):
    steps = ASK, reply(BACKOFF), edit(), edit("README.md"), prompt(later), edit("ui.py")
    assert BACKOFF in standing(*steps)


def test_a_cause_outlives_a_choice_that_is_scrapped():
    assert standing(ASK, reply(BACKOFF), edit(), reply(CAUSE), prompt("Scrap that")) == [CAUSE]


def test_a_choice_whose_edits_were_undone_no_longer_stands():
    undone = {"type": "revert", "content": "Undid 1 edit", "raw": {"edits": ["evt_2"]}}
    assert standing(ASK, reply(BACKOFF), edit(), prompt("Hm."), undone) == []


@pytest.mark.parametrize(
    "between",
    [[prompt("It still fails")], [reply("I was wrong about that.")], [prompt("Look again")], []],
)
def test_a_later_diagnosis_drops_the_earlier_one(between):
    first = "The root cause is a stale DNS cache, so the fix is to flush it on start."
    real = CAUSE.replace("The root cause", "The real cause")
    assert standing(ASK, reply(first), edit(), *between, edit(), reply(real)) == [real]


@pytest.mark.parametrize(
    "text",
    [
        "I tried tenacity first, but its decorator blocks while it waits, so I dropped it.",
        "Caching the token in Redis didn't work because each worker has its own database.",
        "Reverted the thread pool because the SQLite connection cannot be shared by threads.",
        "The polling approach won't work because the gateway limits each client to one request.",
    ],
)
def test_a_dead_end_is_an_approach_given_up_with_its_reason(text):
    assert [(each.kind, each.text) for each in found(ASK, edit(), reply(text))] == [
        ("dead_end", text)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "I reverted the change to the scheduler module and its settings.",
        "That didn't work because the path was wrong.",
        "If the delete fails, the insert is rolled back, so no job is lost or doubled.",
        "I reverted the unused import because the linter fails on it.",
        "The push went through on the first attempt, so the remote branch has every commit.",
    ],
)
def test_an_undo_with_no_approach_or_no_reason_is_no_dead_end(text):
    assert "dead_end" not in [each.kind for each in found(ASK, edit(), reply(text))]


@pytest.mark.parametrize("piece", ["`a. ", "(a. ", "- a: b\n", "because ", "**", "é" * 9, "[a]("])
def test_odd_text_makes_no_decision(piece):
    text = piece * (16_000 // len(piece))
    assert found(prompt(text), call("plan", text), edit(), reply(text)) == []


def test_a_choice_that_the_agent_later_calls_wrong_no_longer_stands():
    later = reply("The exponential backoff approach was wrong. The gateway sends its own delay.")
    steps = ASK, reply(BACKOFF), edit()
    assert standing(*steps) == [BACKOFF]
    assert BACKOFF not in standing(*steps, prompt("Why is it slow?"), later, edit())


@pytest.mark.parametrize("tag", ["blockquote", "issue"])
def test_text_in_tags_is_a_quotation(tag):
    assert standing(ASK, edit(), reply(f"The ticket says:\n<{tag}>\n{FIXED}\n</{tag}>")) == []


def test_the_words_that_hand_a_plan_over_are_not_part_of_it():
    note = "If you need specific details from before exiting plan mode, read the transcript because"
    given = prompt(
        f"Implement the following plan:\n\n{PLAN.partition('## Verif')[0]}{note} it helps."
    )
    told = found(given, edit("carts.py"))
    assert told and not any(each.typed or "transcript" in each.text for each in told)


@pytest.mark.parametrize("lead", ["I'll", "Now let me", "I need to"])
def test_an_announcement_with_a_reason_is_quoted_without_its_lead_in(lead):
    said = "use a lock file instead of a flag, because two hosts share the folder."
    assert standing(ASK, reply(f"{lead} {said}"), edit()) == [said.capitalize()]


def test_a_cause_meets_its_fix_across_the_detail_between_them():
    cause = "The root cause is that `next_run` is set before the job runs, so a retry runs twice."
    fix = "The fix is to set `next_run` after the job has run."
    detail = "\n".join(f"- `{name}.py` calls the scheduler" for name in ("cron", "cli", "web"))
    text = f"{cause}\n\nCallers:\n{detail}\n\n```\ntrace\n```\n\n{fix}"
    assert standing(ASK, edit(), reply(text)) == [f"{cause} {fix}"]


def test_items_of_a_list_that_are_different_matters_are_not_joined():
    items = [
        "Store carts in SQLite instead of Redis, because they must survive a restart.",
        "Send receipts from the queue instead of the request, because the mail server is slow.",
    ]
    assert standing(ASK, edit(), reply("\n".join(f"- {each}" for each in items))) == items


def diff(*lines):
    return edit() | {"excerpt": {"diff": "\n".join(lines)}}


def test_a_choice_whose_code_is_later_replaced_without_a_word_no_longer_stands():
    said = "Cache tokens in `token_cache` instead of asking again, because the gateway is slow."
    written = [f"token_cache[{each}] = gateway.ask_for_token({each})" for each in "abc"]
    first = ASK, reply(said), diff(*(f"+{line}" for line in written))
    assert standing(*first, prompt("Hm."), diff("+log.info('the queue has started')")) == [said]
    assert standing(*first, prompt("Hm."), diff(*(f"-{line}" for line in written))) == []


def test_early_decisions_outlive_any_number_of_later_sessions():
    later = [
        step | {"session": f"day {day}"}
        for day in range(20)
        for step in (prompt("Go on with the retries"), edit(), edit(), reply("Done."))
    ]
    (first,) = found(ASK, edit(), reply(FIXED), *later)
    assert first.text == FIXED and first.clear


def test_a_decision_stated_outright_outlives_a_long_session_in_its_file():
    later = [
        step
        for part in ("log lines", "metrics", "types", "docstrings", "alerts") * 4
        for step in (prompt(f"Why are there no {part} for the retries?"), edit(), reply("Added."))
    ]
    (first,) = found(ASK, reply(FIXED), edit(), *later)
    assert first.text == FIXED and first.clear


def test_a_commit_counts_although_the_push_after_it_failed():
    script = f"git commit -m 'Use a fixed retry delay' -m '{FIXED}' && git push"
    pushed = call("commit", script, outcome="failed", raw={"commits": [{"sha": "1a2b3c4"}]})
    assert FIXED in standing(ASK, edit(), pushed)[0]


def test_a_choice_that_is_scrapped_by_name_some_turns_later_no_longer_stands():
    between = prompt("Also log each attempt"), edit("log.py"), reply("Done.")
    scrap = prompt("scrap the backoff, use a fixed delay"), edit()
    assert standing(ASK, reply(BACKOFF), edit(), *between, *scrap) == []


def test_a_remedy_that_was_declined_is_no_decision():
    assert not any("fix" in each for each in standing(ASK, reply(CAUSE), prompt("No, leave that")))


def test_a_sentence_may_end_inside_quotation_marks():
    said = 'The worker stopped with "no such job." Rename the logger of the dashboard page.'
    assert standing(ASK, edit(), reply(f"{FIXED}\n\n{said}")) == [FIXED]
    assert [each.text for each in sentences_in(said)] == said.replace('." ', '."|').split("|")


def test_a_removal_that_is_put_back_no_longer_stands():
    said = "Removed the duplicate check instead of fixing it, because the queue has unique keys."
    steps = ASK, edit(), reply(said)
    assert standing(*steps) == [said]
    assert standing(*steps, prompt("Oops, let's put the duplicate check back"), edit()) == []
