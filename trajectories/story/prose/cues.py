"""The kinds of wording that tell a decision from narration. They are plain English words."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache
from string import ascii_letters

_LETTERS = bytes(byte | 32 if chr(byte) in ascii_letters + "'" else 32 for byte in range(256))


class Cues:
    """Finds which of some named groups of phrases a text has, in time linear in its length."""

    def __init__(self, **groups: str) -> None:
        self._words: dict[bytes, list[tuple[bytes, str]]] = defaultdict(list)
        for name, phrases in groups.items():
            for phrase in phrases.split(","):
                words = phrase.encode().split()
                self._words[max(words, key=len)].append((b" %s " % b" ".join(words), name))
        self._known = frozenset(self._words)

    def __call__(self, text: str) -> set[str]:
        words = text.replace("’", "'").encode(errors="replace").translate(_LETTERS).split()
        line = b" %s " % b" ".join(words)
        return {
            name
            for word in self._known.intersection(words)
            for phrase, name in self._words[word]
            if phrase in line
        }


sentence_cues = Cues(
    because="because, since, due to, the reason, reason is, that's why, which is why, rationale",
    so="so, therefore, hence, which means, this means, meaning, as a result",
    purpose="""avoid, avoids, avoiding, prevent, prevents, preventing, so that, to ensure, ensures,
        ensuring, otherwise, eliminates, eliminating, eliminate, to keep, keeps, to allow, allows,
        allowing, to preserve, preserves, preserving, guarantees, in order to, to match, to reduce,
        reduces, reducing, enabling, enables, to force, to support, lets""",
    instead="instead, rather than, in favor of, in favour of, as opposed to",
    change="""replace, replaces, replaced, replacing, switch to, switched, switching, no longer,
        moved, changed, anymore""",
    removal="remove, removes, removed, removing, drop, dropped, drops, dropping, deleted",
    before="previously, the old, originally, used to, currently, the current, today",
    cause="""root cause, the cause, the problem is, the problem was, the issue is, the issue was,
        the bug is, the bug was, culprit, caused by, real issue, real problem, actual issue,
        actual problem, the problem, the bug, real cause, actual cause, turns out, turned out""",
    effect="""causing, caused, causes, leading to, leads to, led to, resulting in, results in,
        leaving""",
    fix="the fix, fix is, fixed by, solution, fix, fixed, fixes, workaround",
    choice="""decided, decision, chose, chosen, opted, went with, go with, going with, deliberately,
        intentionally, intentional, on purpose, by design, settled on, we'll use, i'll use,
        key insight, key change""",
    trade_off="""trade off, tradeoff, acceptable, simpler, simplest, safer, cleaner, cheaper,
        faster, better, overkill, good enough, at the cost, downside, not worth""",
    unneeded="unnecessary, redundant, no need, not needed, don't need, doesn't need, dead code",
    harm="""fail, fails, failed, failing, crash, crashes, crashed, hang, hangs, race, deadlock,
        leak, stale, lost, lose, loses, losing, silently, broke, broken, breaks, wrong, incorrect,
        incorrectly, corrupt, blocks, blocking, slow, overwrites, duplicate, duplicates, mismatch,
        stuck, missing, twice, panic, panics, times out, timed out, expensive, unbounded""",
    negation="""not, never, doesn't, don't, didn't, isn't, wasn't, weren't, aren't, won't, wouldn't,
        no, without""",
    limit="can't, cannot, couldn't, must, requires, required, only works, not supported",
    but="but, however, whereas, while, even though, although",
    past="was, were, had",
    condition="when, if, whenever, unless, until, after, before",
    default="default, defaults, fallback, fall back, falls back, opt in, backward, backwards",
    hedge="""might, maybe, perhaps, probably, likely, possibly, i think, i suspect, seems, appears,
        may be, may have, could be, not sure, i guess, suggests, hypothesis, presumably,
        arguably""",
    proposal="""we could, you could, i could, could also, we can, i can, consider, i'd, we'd,
        i would, recommend, recommended, recommendation, suggest, suggestion, alternatively,
        one option, another option, alternative approach, options, if you want, if you'd,
        if preferred, would be to, would need, worth, ideally, to either, fix either, could either,
        pros, cons""",
    would="would, could",
    will="will, won't",
    already="already, still, existing",
    should="should, need to, needs to",
    you="you, your, you're, you'll, you've, you'd",
    me="i, my, i'm, i've, i'll",
    tests="test, tests, mock, mocks, assertion, assertions, fixture, coverage, testing",
    passing="""tests pass, test passes, all pass, passing, green, verified, confirmed, confirms,
        successfully, verifies, is correct, are correct, looks good, looks correct, is fine,
        are fine, that's fine, no issues, as expected, is expected""",
    lint="""lint, linter, linting, nolint, formatting, formatter, unused, typo, compiles,
        diagnostics, lsp, typecheck, type error, type errors, the import, missing import""",
    process="""pushed, rebase, rebased, merge conflict, merge branch, conflicts, pr, prs, stash,
        pull request, the plan, this plan, todo, todos, reviewer, review, findings, changelog,
        nitpick, nit, conflict, uncommitted changes are, committed as, learnings, severity,
        is right, feedback, release notes""",
    docs="""comment, comments, docs, doc, documentation, readme, documented, docstring, document,
        section, md""",
    paperwork="""plan, plans, research, todo, todos, the document, release notes, changelog,
        subsection, background agent, sub agent, subagent, findings, wording, reword, clarify,
        clarified, misleading, documenting, documents, the pr, this pr""",
    intends="i need, i'll need, we need to, we'd need, need to either, i just need, you'll need",
    covers="covers, covering, includes, including, verifies, validates, contains",
    rule="always, only, never, must, should not, shouldn't",
    performance="""memory, latency, faster, slow, slower, overhead, contention, performance,
        security, attacker, injection, atomic, atomically, idempotent, concurrent""",
    aside="pre existing, preexisting, unrelated, false positive, temporarily, not related",
    added="add, added, adds, create, created, update, updated, updates, new",
    chat="""let me, want me to, would you like, here's a, here's the, here's my, here's what,
        here's how, here's why, the branch has, here is the, here are the, see above, see below,
        as above, shown above, shown below, described above, described below, ones above,
        code above""",
    part="""option, options, approach, issue, issues, item, items, step, steps, thread, line,
        lines, suggestion, suggestions, comment, finding, scenario, fix, phase, test, bug,
        section, task, point, points""",
    declined="""skip, skipped, skipping, kept, keep, keeping, left as, leave, leaving it, as is,
        for now, not changed, unchanged""",
    design="""approach, pattern, generic, standalone, dedicated, shared, single, separate, minimal,
        consistent, consistency, source of truth, isolation, gracefully, future, complexity,
        independent, entirely, legacy, best effort, lazy, lazily, explicit, explicitly""",
    behaviour="""users, user, command, flag, option, setting, configurable, shows, show, displays,
        warns, warning, error message, endpoint, api, support, supports, automatically""",
    now="now",
    pronoun="it, this, these, those, them, they, there, here, both, that's, it's",
    internals="""helper, helpers, import, imports, constant, constants, struct, parameter,
        call sites, callers, references, signature, variable, signatures""",
    praise="""perfectly, exactly, correctly, properly, cleaner, much, nice, great, excellent, solid,
        comprehensive, robust, ready, complete, completed, done, working, works, good""",
    dialogue="""you're right, you mentioned, you asked, as requested, as you, your point, sorry,
        i see, i noticed, i found, i thought, i didn't, i don't, i can't, i was, i should,
        actually, hmm, the user wants, the user said, user's request, bugbot, coderabbit,
        copilot, reviewer, reviewers""",
    evidence="""the output, the logs, the log shows, i can see, looking at, the error, the test,
        the tests, the diff, the screenshot, the code, the function, the file""",
    earlier="""earlier, my change, my changes, my fix, my previous, we just, i just, just added,
        the change, the changes, the new, above, below, the same, the other, original, again""",
    attempt="""tried, attempted, attempt, approach, not work, didn't work, help, revert, reverted,
        reverting, undo, undid, back, backed, gave, giving, dead, abandoned, abandoning, scrapped,
        scrapping, dropped, dropping, difference""",
)

heading_cues = lru_cache(maxsize=256)(
    Cues(
        cause="cause, causes, problem, bug, issue, diagnosis, what happened, what was wrong",
        fix="fix, fixes, fixed, solution, resolution",
        choice="""decision, decisions, approach, design, rationale, why, trade offs, tradeoffs,
            strategy, insight, choices, deviations""",
        context="context, background, motivation",
        goal="goal, goals, overview, objective, purpose",
        summary="summary, what changed, changes, changed, done",
        checks="""verification, verify, test plan, test results, to test, testing, checklist, usage,
            example, examples""",
        tests="test, tests",
        open="""option, options, alternative, alternatives, suggestion, suggestions, recommendation,
            recommendations, next, future, follow up, questions, concerns, minor, nit, nits,
            observations, strengths, good, positives, pros, cons, remaining, potential, possible,
            verdict, rejected, out of scope, not doing, later, deferred, optional, risks, either,
            prerequisite, prerequisites, manual steps, required setup, to use, action required""",
        files="files, file, modified, modify, created, implementation, steps",
        declined="not changed, not changing, unchanged, kept, skipped, not fixed, intentionally",
        before="before, previously, current, currently, old",
        behaviour="behavior, behaviour, after, result, now, how it works, features, feature, key",
        review="issues, findings, critical, important, medium, low, high, review, improvements",
    ).__call__
)
