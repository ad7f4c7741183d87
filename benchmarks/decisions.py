"""Fit the weights by which prose is read, and score them on repositories that they have not seen.

    python benchmarks/decisions.py FOLDER LABELS RATINGS [--test LABELS] [--write]

FOLDER holds `OWNER+NAME/sessions` (transcripts) and `OWNER+NAME/repo` for each repository.

A line of LABELS is a session: `repo`, `session`, `title_terms`, `decisions`, and the sentences that
state its `problem` and its `outcome`, and those that are `stale`. Terms are groups of words, and a
text must have one of each group. Each decision has `terms`, `major`, `reversed_at` (a time or
null), and the sentences that say `what` was chosen and `why`. `--test` labels need no sentences,
and are never fitted on.

A line of RATINGS is a quote: its `session`, its `text`, the `question` that it was rated for
(worth, change, problem or gist), and the `rating`: keep, weak, delete or misleading. For the
question `account`, `text` is the id of the event whose report was rated as a whole.
"""

from __future__ import annotations

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from fitting import Column, Json, Row, lines_of, regression, scratch_store

from trajectories.model import Event
from trajectories.store import events
from trajectories.story import findings, prose
from trajectories.story.prose import weights
from trajectories.story.prose.blocks import plain, without_places
from trajectories.story.prose.candidates import candidates, statements_of
from trajectories.story.prose.edits import Edits
from trajectories.story.prose.quotes import Quote
from trajectories.story.prose.reports import Reports
from trajectories.story.prose.sentences import Sentence
from trajectories.story.prose.session import Session
from trajectories.story.prose.texts import changes_of, texts_in
from trajectories.story.stories import without_rewritten
from trajectories.story.titles import best_title

Ratings = dict[tuple[str, str, str], str]

RATED = {"keep": 1, "weak": 0.4, "delete": 0, "misleading": 0}
#: What the chance of being out of date is judged by.
SIGNS_OF_AGE = re.compile(
    r"in \w+$|terms .*(later|commit|summary|code)|met with|undone|removed later|later work"
    r"|reworked|only talk|edits after|share of work|no change|ends turn|reported|hedge|would$"
    r"|should$|intent$|starts with (past|now|code|file)|internals|central|title covered|number"
)


def words_of(text: str) -> frozenset[str]:
    return frozenset(re.findall("[a-z]+", without_places(plain(text)).lower()))


def says(text: str, decision: Json) -> bool:
    return all(any(term in text.lower() for term in group) for group in decision["terms"])


class Labelled:
    """A session, as the reader sees it and as its label does."""

    def __init__(self, label: Json, found: list[Event]) -> None:
        self.label, self.events = label, found
        texts, turns = texts_in(filter(prose.reads, found))
        self.session = Session(texts, Edits(changes_of(turns)))
        self.statements = [each for text in texts for each in statements_of(text)]
        title = best_title(standing := without_rewritten(found), typed=False)
        self.title = title.text if title else ""
        self.reports = Reports(standing, self.title)
        self.quotes: list[Quote] = []
        lists = {kind: label.get(kind, []) for kind in ("problem", "outcome", "stale")}
        for number, decision in enumerate(label["decisions"]):
            lists |= {f"{kind} {number}": decision.get(kind, []) for kind in ("what", "why")}
        self._marked = [(words_of(each), tag) for tag, texts in lists.items() for each in texts]
        self._tags: dict[str, set[str]] = {}

    def tags(self, sentence: Sentence) -> set[str]:
        """Such as "stale", "what" and "what 2". The reader trims a sentence and may extend it."""
        if sentence.text not in self._tags:
            own = words_of(sentence.text)
            tags = {
                tag
                for words, tag in self._marked
                if len(own & words) >= 0.8 * max(len(own), 0.75 * len(words), 3)
                or ("with list" in sentence.cues and len(words) > 4 and words <= own)
            }
            self._tags[sentence.text] = tags | {tag.split()[0] for tag in tags}
        return self._tags[sentence.text]

    def share(self, quote: Quote, *tags: str) -> float:
        """Of its sentences, those that have one of the tags."""
        marked = [not self.tags(each).isdisjoint(tags) for each in quote.sentences]
        return sum(marked) / len(marked)

    def answers(self, quote: Quote, question: str) -> float:
        """A gist names the work as a title does, and is best if it is of the outcome too."""
        if question != "gist":
            return self.share(quote, "problem" if question == "problem" else "outcome") ** 2
        names = says(quote.text, {"terms": self.label["title_terms"]})
        return names * (1 + self.share(quote, "outcome")) / 2 * (not self.share(quote, "stale"))

    def decides(self, quote: Quote) -> float:
        """It counts fully if it tells a major decision and nothing else."""
        return max(
            (
                (1 if each["major"] else 0.7)
                * (1 if self.share(quote, f"what {number}", f"why {number}") == 1 else 0.88)
                for number, each in enumerate(self.label["decisions"])
                if says(quote.text, each)
            ),
            default=0,
        )

    def tells_whole(self, quote: Quote) -> float:
        """It counts fully if it has a major decision's choice and reason, and is still true."""
        best = 0.0
        for number, each in enumerate(self.label["decisions"]):
            tags = f"what {number}", f"why {number}"
            if self.share(quote, *tags) == 1 and not self.share(quote, "stale"):
                has_both = all(self.share(quote, tag) for tag in tags)
                best = max(best, (1 if each["major"] else 0.7) * (1 if has_both else 0.3))
        return best


def values_of(features: Iterable[str], measures: Column) -> Column:
    return dict.fromkeys(features, 1.0) | measures


def row_of(quote: Quote, answer: float, counts: float = 1) -> Row:
    return Row(values_of(quote.features, quote.measures), answer, counts)


def rated(quotes: list[Quote], one: Labelled, question: str, ratings: Ratings) -> Iterator[Row]:
    for text, quote in {each.text: each for each in quotes}.items():
        if rating := ratings.get((one.label["session"], question, text)):
            yield row_of(quote, RATED[rating])


def outdated(one: Labelled) -> Iterator[Row]:
    """Among the quotes that claim something."""
    for quote in (*one.quotes, *one.reports.quotes["change"]):
        if one.share(quote, "what", "outcome", "stale"):
            row = row_of(quote, one.share(quote, "stale") > 0, 1 / len(quote.sentences) ** 2)
            yield row._replace(
                values={k: v for k, v in row.values.items() if SIGNS_OF_AGE.match(k)}
            )


def told(one: Labelled, table: dict[str, Column], ratings: Ratings) -> Iterator[Row]:
    """A report is good as far as it holds the labelled outcome, or as its rating says."""
    for account in one.reports.accounts(table):
        own = sum("outcome" in one.tags(each) for each in account.sentences)
        yield row_of(account, min(own / (len(one.label["outcome"]) or 1), 1), 0.5)
        yield row_of(account, says(account.text, {"terms": one.label["title_terms"]}), 0.5)
        if rating := ratings.get((one.label["session"], "account", account.source.event.id)):
            yield row_of(account, RATED[rating])


def fit(sessions: list[Labelled], ratings: Ratings) -> dict[str, Column]:
    """The few ratings adjust what the many labels have taught."""
    said = [
        (values_of(*one.session.features(each)), one.tags(each))
        for one in sessions
        for each in one.statements
    ]
    table = {
        question: regression((Row(values, tag in tags) for values, tags in said), 4)
        for question, tag in (("chooses", "what"), ("explains", "why"))
    }
    for one in sessions:
        one.quotes = candidates(one.session, one.statements, table)
    # A long session must not outweigh the rest.
    found = [
        (one, q, min(1, (40 / len(one.quotes)) ** 0.5)) for one in sessions for q in one.quotes
    ]
    table["decision"] = regression((row_of(q, one.decides(q), n) for one, q, n in found), 80)
    prior = regression((row_of(q, one.tells_whole(q), n) for one, q, n in found), 20)
    rows = (row for one in sessions for row in rated(one.quotes, one, "worth", ratings))
    table["worth"] = regression(rows, 40, prior)
    for question in ("change", "problem", "gist"):
        quotes = [(one, one.reports.quotes[question]) for one in sessions]
        labels = (row_of(each, one.answers(each, question)) for one, own in quotes for each in own)
        rows = (row for one, own in quotes for row in rated(own, one, question, ratings))
        table[question] = regression(rows, 12, regression(labels, 10))
    table["outdated"] = regression((row for one in sessions for row in outdated(one)), 10)
    table["account"] = regression((row for one in sessions for row in told(one, table, ratings)), 5)
    return table


def score(one: Labelled, table: dict[str, Column], ratings: Ratings) -> Counter[str]:
    found = [each for each in prose.read(one.events, table) if each.kind != "dead_end"]
    count, matched = Counter(told=len(found)), set()
    for decision in one.label["decisions"]:
        hits = [each for each in found if says(each.text, decision)]
        matched.update([each.id for each in hits if each.id not in matched][:1])
        count["major"] += decision["major"]
        count["found"] += decision["major"] and bool(hits)
        if decision["reversed_at"]:
            until = datetime.fromisoformat(decision["reversed_at"]).timestamp() * 1000
            count["overturned"] += 1
            count["stale"] += any(each.ts < until and not each.replaced_by for each in hits)
    clear = [each for each in found if each.clear and not each.replaced_by]
    count.update(ratings.get((one.label["session"], "worth", e.text), "unrated") for e in clear)
    return count + Counter(matched=len(matched))


def report(name: str, counts: list[Counter[str]]) -> None:
    total = sum(counts, Counter())
    print(
        f"{name}: {len(counts)} sessions, major found {total['found'] / total['major']:.2f},",
        f"matched {total['matched'] / total['told']:.2f} of {total['told']},",
        f"stale {total['stale']} of {total['overturned']}. Clear ones:",
        ", ".join(f"{total[each]} {each}" for each in (*RATED, "unrated")),
    )


def write(table: dict[str, Column]) -> None:
    names = sorted(set().union(*table.values()))
    rows = [[name, *(f"{column.get(name, 0):g}" for column in table.values())] for name in names]
    lines = ("\t".join(row) + "\n" for row in [["feature", *table], *rows])
    Path(weights.__file__).with_suffix(".tsv").write_text("".join(lines), "utf-8")


def imported(folder: Path) -> dict[str, list[Event]]:
    """The events of each session of one repository, through a scratch data folder."""
    with scratch_store(folder / "repo", [folder / "sessions"]) as store:
        found = findings.sources_of(store, events.select(store, "1 ORDER BY ts, rowid"))
    by_session = defaultdict(list)
    for event in found:
        by_session[event.session].append(event)
    return by_session


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("folder", "labels", "ratings", "--test"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--write", action="store_true", help="replace the table that ships")
    options = parser.parse_args()
    labels, tests = lines_of(options.labels), lines_of(options.test)
    ratings = {
        (e["session"], e["question"], e["text"]): e["rating"] for e in lines_of(options.ratings)
    }
    repos = sorted({label["repo"] for label in labels})
    found = {}
    for repo in repos:
        found |= imported(options.folder.resolve() / repo.replace("/", "+"))
    sessions, tested = (
        [Labelled(e, found[e["session"]]) for e in some] for some in (labels, tests)
    )
    without = {
        repo: fit([each for each in sessions if each.label["repo"] != repo], ratings)
        for repo in repos
    }
    table = fit(sessions, ratings)
    for name, some in {"Labels": sessions, "Test labels": tested}.items():
        if some:
            report(name, [score(one, table, ratings) for one in some])
            left_out = [score(one, without[one.label["repo"]], ratings) for one in some]
            report("  repository left out", left_out)
    if options.write:
        write(table)


if __name__ == "__main__":
    main()
