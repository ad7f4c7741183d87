"""Which of the things that a session says becomes its title."""

import pytest

from tests.story.test_summary import fix, titled
from trajectories import api
from trajectories.story.titles.phrases import clauses_of, cuts_of, tidy
from trajectories.story.turns import HANDED_OVER


def shared_title(repo):
    return repo.run("publish", "--dry-run").stdout.partition("# ")[2].partition("\n")[0]


def phrases(sentence):
    return [text for clause in clauses_of(sentence) for text, _ in cuts_of(*clause)]


@pytest.mark.parametrize(
    ("sentence", "phrase"),
    [
        (
            "I rounded each total once and dropped the cache.",
            "round each total once and drop the cache",
        ),
        (
            "Done - added a weekly late fee (see `fees.py:12`), so debtors pay.",
            "add a weekly late fee",
        ),
        ("This change prevents double charges on a retry.", "prevent double charges on a retry"),
        ("Let me read it and then merge the two tax tables.", "merge the two tax tables"),
        ("Fixed it by rounding each total only once.", "round each total only once"),
        ("Updated `sum_up()` to skip cancelled orders.", "skip cancelled orders"),
        ("The tax tables have been moved to the database.", "move tax tables to the database"),
        ("The late invoice reminder is now complete!", "late invoice reminder"),
        ("The old tax page has been completely removed.", "remove old tax page"),
        ("New `invoice export` command", "add invoice export command"),
        ("Late fees (#2) - Added a weekly late fee", "add a weekly late fee"),
        ("The changes add a weekly late fee.", "add a weekly late fee"),
        ("Added a switch that lets you hide paid invoices.", "hide paid invoices"),
        ("Moved the tax table to …/shop/totals.py", "move the tax table to totals.py"),
        ("Here's a summary of the changes to skip free orders:", "skip free orders"),
        ("Fix 2 (Main): Keep refunds out of src/shop/totals.py", "Keep refunds out of totals.py"),
    ],
)
def test_a_sentence_is_cut_to_a_title(sentence, phrase):
    assert phrase in phrases(sentence)


@pytest.mark.parametrize(
    "sentence",
    [
        "All lint errors are now resolved.",
        "Here's a summary of the changes:",
        "The export command will now show:",
        "Moved it into the other module.",
        "When an invoice has no lines:",
        "Code review complete",
        "I made two changes to `app.py`:",
    ],
)
def test_remarks_and_fragments_are_no_titles(sentence):
    assert phrases(sentence) == []


@pytest.mark.parametrize(
    ("subject", "title"),
    [
        ("round totals once (#12)", "Round totals once"),
        ("don't round twice.", "Don't round twice"),
        ("fix(tax): round once Change-Id: I8473b95934", "fix(tax): round once"),
        ("fix: Fix double rounding", "fix: double rounding"),
        ("sumUp skips refunds", "sumUp skips refunds"),
        ("rm -r the old exports", "rm -r the old exports"),
        ("Round once (as the tax office", "Round once"),
    ],
)
def test_a_subject_is_tidied(subject, title):
    assert tidy(subject) == title


def test_a_late_side_turn_does_not_name_the_work(repo):
    session = repo.session()
    session.prompt("refunds end up in the invoice totals, they shouldn't")
    session.edit("app.py", "a - b", "a + b")
    session.write("refunds.py", "def is_refund(line): ...\n")
    session.write("invoices.py", "import refunds\n")
    session.stop("All tests pass. I excluded refunds from invoice totals, so the totals add up.")
    session.prompt("can that be a helper?")
    session.edit("app.py", "def add", "def sum_up")
    session.stop("Done. Extracted the shared logic into `sum_up`.")
    assert shared_title(repo).startswith("Exclude refunds from invoice totals")


def test_a_cause_is_called_fixed_only_once_code_changed(repo):
    cause = "**Root cause:** The invoice total subtracts each second line."
    session = repo.session()
    session.prompt("why?")
    session.stop(cause)
    assert shared_title(repo) == "Diagnose: the invoice total subtracts each second line"
    session.prompt("go on")
    session.edit("app.py", "a - b", "a + b")
    session.stop("Done.")
    assert shared_title(repo) == "Fix: the invoice total subtracts each second line"


def test_a_change_that_was_only_proposed_is_not_the_shared_title(repo):
    session = repo.session()
    session.prompt("What would make the invoice export faster?")
    session.stop("Cache the tax tables in the invoice export.")
    assert titled(repo) == ("What would make the invoice export faster?", "prompt")
    assert "Cache" not in shared_title(repo)


def test_a_written_plan_is_titled_as_one(repo):
    session = repo.session()
    session.prompt("think about reminders for late invoices")
    session.write("plans/2026-05-02-late-invoice-reminders.md", "Weekly.\n")
    session.stop("- Add weekly reminders for late invoices\n- Send late invoice reminders by mail")
    assert shared_title(repo) == "Plan: late invoice reminders"


def test_an_approved_plan_is_called_a_plan_until_work_begins(repo):
    session = repo.session()
    session.prompt(f"Implement the following plan:\n\n# Send weekly reminders\n\n{HANDED_OVER}")
    session.stop("Which day?")
    assert titled(repo) == ("Plan: Send weekly reminders", "plan")
    session.prompt("monday")
    session.edit("app.py", "a - b", "a + b")
    session.stop()
    assert titled(repo) == ("Send weekly reminders", "plan")


def test_the_branch_says_what_a_bare_title_is_about(repo):
    repo.git("switch", "-c", "ann/invoice-export")
    report = "Rounded each amount once. In the invoice export they add up."
    fix(repo, "amounts in the invoice export are off", report)
    assert shared_title(repo) == "Invoice export: round each amount once"


def test_a_merge_is_titled_as_one_and_not_as_the_branchs_feature(repo):
    repo.git("switch", "-c", "late-invoice-reminders")
    fix(repo, "merge main and resolve the conflicts", "All tests pass.")
    assert shared_title(repo) == "Resolve merge conflicts on late-invoice-reminders"


def test_typed_words_title_nothing_that_is_shared(repo):
    fix(repo, "Stop billing Quillfeather twice for each order", "Done.")
    assert titled(repo) == ("Stop billing Quillfeather twice for each order", "prompt")
    assert shared_title(repo) == "Changes to app.py"
    assert "Quillfeather" not in str(api.story(repo.project()).trajectory.extra)


def test_a_report_after_an_interruption_names_the_changes_before_it(repo):
    session = fix(repo, "totals are off", "Tests pass. Let me run the linter.")
    session.prompt("skip the linter, it takes ages")
    session.stop("Done. I excluded refunds from invoice totals.")
    assert shared_title(repo) == "Exclude refunds from invoice totals"


def test_one_phase_of_many_does_not_name_the_work(repo):
    session = repo.session()
    session.prompt("go")
    session.write("plans/late-invoice-reminders.md", "Four phases.\n")
    for phase, part in enumerate(["table", "mailer", "schedule", "settings"], 1):
        for name in "abc":
            session.write(f"{part}_{name}.py", "pass\n")
        session.bash(f"git add -A && git commit -m '[Phase {phase}] Add the reminder {part}'")
    session.stop("Done.")
    assert shared_title(repo) == "Late invoice reminders"


def test_a_plan_that_was_not_approved_names_work_that_has_not_begun(repo):
    session = repo.session()
    session.prompt("think about it")
    plan = {"plan": "# Send weekly reminders\n\nBy mail."}
    refusal = "The user doesn't want to proceed with this tool use."
    session.tool("ExitPlanMode", plan, {}, error=refusal)
    session.stop()
    assert shared_title(repo) == "Plan: Send weekly reminders"
    session.prompt("leave that, the totals matter more")
    session.edit("app.py", "a - b", "a + b")
    session.stop("Excluded refunds from invoice totals.")
    assert shared_title(repo) == "Exclude refunds from invoice totals"


def test_a_long_new_file_outweighs_small_edits_and_may_name_the_work(repo):
    session = repo.session()
    session.prompt("we have no export of late invoices")
    session.write("scripts/export-late-invoices.sh", "".join(f"echo {n}\n" for n in range(200)))
    session.stop("Run `export-late-invoices.sh`.")
    session.prompt("tidy the other one")
    session.edit("app.py", "a - b", "a + b")
    session.edit("app.py", "def add", "def plus")
    session.stop("Renamed the helper in `app.py`.")
    assert shared_title(repo) == "Add export-late-invoices.sh"


@pytest.mark.parametrize("command", ["rm late-invoice-probe.sh", "rm *.sh", "git clean -f '*.sh'"])
def test_a_file_that_was_removed_again_names_nothing(repo, command):
    session = repo.session()
    session.prompt("probe the late invoices")
    session.write("late-invoice-probe.sh", "".join(f"echo {n}\n" for n in range(200)))
    session.edit("app.py", "a - b", "a + b")
    session.bash(command)
    session.stop("Done.")
    assert not shared_title(repo).startswith("Add")


@pytest.mark.parametrize("asked", ["review the changes in this branch", "the sums are off"])
def test_a_small_change_is_not_named_after_its_branch(repo, asked):
    repo.git("switch", "-c", "move-reminders-to-the-mailer")
    fix(repo, asked, "Rounded each amount once.")
    assert shared_title(repo) == "Round each amount once"


@pytest.mark.parametrize("clause", ["Implemented suggestions 1-4", "Improved your invoice totals"])
def test_a_title_does_not_point_into_the_conversation(repo, clause):
    fix(repo, "go on", f"{clause} today. Rounded each amount once.")
    assert shared_title(repo) == "Round each amount once"


def backoff(repo, *, commit=False):
    session = repo.session()
    session.prompt("payments fail now and then")
    session.write("retry.py", "".join(f"WAIT_{n} = {2**n}\n" for n in range(9)))
    if commit:
        session.bash("git add -A && git commit -m 'Add exponential backoff to payment retries'")
    session.stop("Added exponential backoff to payment retries.")
    return session


@pytest.mark.parametrize("commit", [False, True])
@pytest.mark.parametrize("words", ["scrap that, wait two seconds", "revert the backoff"])
def test_what_was_scrapped_is_no_title(repo, words, commit):
    session = backoff(repo, commit=commit)
    assert shared_title(repo) == "Add exponential backoff to payment retries"
    session.prompt(words)
    session.edit("retry.py", "WAIT_8 = 256", "WAIT = 2")
    session.stop("Used a fixed delay between payment retries.")
    assert shared_title(repo) == "Use a fixed delay between payment retries"
    assert "exponential" not in titled(repo)[0]


@pytest.mark.parametrize("words", ["revert the retry log line", "use tabs instead"])
def test_a_detail_that_was_taken_back_leaves_the_title(repo, words):
    session = backoff(repo)
    session.prompt(words)
    session.edit("app.py", "a - b", "a + b")
    session.stop("Done.")
    assert shared_title(repo) == "Add exponential backoff to payment retries"


def test_a_refuted_cause_is_no_title(repo):
    session = repo.session()
    session.prompt("Why do uploads hang?")
    session.stop("The root cause is that the upload connection pool is too small.")
    assert "pool" in shared_title(repo)
    session.prompt("that's not the cause, look again")
    session.stop("The real cause is that uploads wait for the thumbnail lock.")
    assert shared_title(repo) == "Diagnose: uploads wait for the thumbnail lock"
