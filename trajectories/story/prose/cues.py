"""The kinds of wording that tell a decision from narration. They are English, and fit no project."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache

_LETTERS = bytes(
    byte if chr(byte).isalpha() and byte < 128 or byte == 39 else 32 for byte in range(256)
)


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
        words = text.lower().replace("’", "'").encode(errors="replace").translate(_LETTERS).split()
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
        allowing, to preserve, preserves, preserving, guarantees, in order to""",
    instead="instead, rather than, in favor of, in favour of, as opposed to",
    change="""replace, replaces, replaced, replacing, switch to, switched, switching, no longer,
        moved, changed, anymore""",
    removal="remove, removes, removed, removing, drop, dropped, drops, dropping, deleted",
    before="previously, the old, originally, used to, currently, the current, today",
    now="now",
    cause="""root cause, the cause, the problem is, the problem was, the issue is, the issue was,
        the bug is, the bug was, culprit, caused by, real issue, real problem, actual issue,
        actual problem, the problem, the bug""",
    effect="causing, caused, causes, leading to, leads to, led to, resulting in, results in, leaving",
    fix="the fix, fix is, fixed by, solution, fix, fixed, fixes, workaround",
    choice="""decided, decision, chose, chosen, opted, went with, go with, going with, deliberately,
        intentionally, intentional, on purpose, by design, approach, settled on, we'll use, i'll use""",
    trade_off="""trade off, tradeoff, acceptable, simpler, simplest, safer, cleaner, cheaper, faster,
        better, overkill, good enough, at the cost, downside, not worth""",
    unneeded="unnecessary, redundant, no need, not needed, don't need, doesn't need, dead code",
    harm="""fail, fails, failed, failing, crash, crashes, hang, hangs, race, deadlock, leak, stale,
        lost, lose, loses, losing, silently, broke, broken, breaks, wrong, incorrect, incorrectly,
        corrupt, blocks, blocking, slow, overwrites, duplicate, duplicates, mismatch, stuck""",
    negation="""not, never, doesn't, don't, didn't, isn't, wasn't, weren't, aren't, won't, wouldn't,
        no, without""",
    limit="can't, cannot, couldn't, must, requires, required, only works, not supported",
    but="but, however, whereas, while, even though, although",
    only="only, always, every, all",
    past="was, were, had",
    condition="when, if, whenever, unless, until, after, before",
    would="would",
    default="default, defaults, fallback, fall back, falls back, opt in, backward, backwards",
    hedge="""might, maybe, perhaps, probably, likely, possibly, i think, i suspect, seems, appears,
        may, could be, not sure, i guess, suggests, hypothesis, presumably, must be""",
    proposal="""we could, you could, could also, consider, i'd, i would, recommend, recommended,
        recommendation, suggest, suggestion, alternatively, one option, another option, option a,
        option b, option c, options, want me to, if you want, if you'd, would be, worth, ideally""",
    should="should, need to, needs to",
    you="you, your, you're, you'll, you've, you'd",
    me="i, my, i'm, i've, i'll",
    tests="test, tests, mock, mocks, assertion, assertions, fixture, coverage",
    passing="pass, passes, passed, passing, green, verified, confirmed, confirms, successfully",
    lint="""lint, linter, linting, nolint, formatting, formatter, unused, import, imports, typo,
        compile, compiles, diagnostics, lsp, typecheck, type error, type errors""",
    process="""pushed, rebase, rebased, merge conflict, conflicts, pr, prs, pull request, stash,
        staged, the plan, this plan, todo, todos, reviewer, review, phase, changelog""",
    docs="comment, comments, docs, documentation, readme, documented, docstring",
    aside="pre existing, preexisting, unrelated, already, flaky, false positive, is fine, are fine",
    added="add, added, adds, adding, new, created, create, updated, update",
    place="line, lines",
)

heading_cues = lru_cache(maxsize=256)(
    Cues(
        cause="cause, causes, problem, bug, issue, diagnosis, what happened, what was wrong",
        fix="fix, fixes, fixed, solution, resolution",
        choice="""decision, decisions, approach, design, rationale, why, trade offs, tradeoffs,
            strategy, insight, choices""",
        context="context, background, motivation, goal, overview",
        summary="summary, what changed, changes, changed, done",
        checks="verification, verify, test, tests, testing, validation, checklist, usage, files",
        open="""option, options, alternative, alternatives, suggestion, suggestions, recommendation,
            recommendations, next, future, follow up, questions, issues, concerns, minor, nit, nits,
            findings, observations, strengths, good, positives, pros, cons, remaining, critical,
            important, medium, low, high, review, potential, possible, improvements, verdict""",
    ).__call__
)
