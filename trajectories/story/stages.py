"""How the work went: the chapters that someone named, and its main commits."""

from __future__ import annotations

from msgspec import Struct

from trajectories.model import MODEL_TITLES, Chapter, Commit, Event, Story
from trajectories.patterns import regex
from trajectories.story.lines import fact
from trajectories.story.titles import is_chore, terms
from trajectories.story.turns import is_code, own_commits

_MOST_COMMITS = 7
#: A subject with fewer words of substance, such as "small refactor", tells a reader nothing.
_FEWEST_TERMS = 3
#: A subject with fewer words than this that are not on the page already only repeats it.
_FEWEST_NEW_TERMS = 2
#: Unless a colon or a dash leads on to what was changed.
_ANSWERS_REVIEW = regex(r"(?i)\baddress\w* (?:\S+ ){0,3}(?:review|feedback|comments)\b[^:—]*$")


class Milestone(Struct):
    title: str
    commits: list[Commit]


def _is_named(chapter: Chapter, commits: list[Commit]) -> bool:
    by_model = chapter.title_source in MODEL_TITLES and bool(commits)
    return bool(chapter.title) and (chapter.title_source in ("given", "") or by_model)


def _says_something(commit: Event) -> bool:
    """An agent words even a short subject with care, which a person may not."""
    is_upkeep = is_chore(commit.content) or _ANSWERS_REVIEW.search(commit.content)
    return not is_upkeep and len(terms(commit.content)) >= _FEWEST_TERMS - (commit.agent != "user")


def _main_commits(story: Story, commits: list[Commit]) -> list[Commit]:
    """Of those whose subjects say something, the ones that changed the most code."""
    made = {fact(each, "sha"): each for each in story.events if each.type == "commit"}
    has_code = any(map(is_code, story.files))
    sizes: dict[str, tuple[int, Commit]] = {}
    for commit in commits:
        event = made[commit.sha]
        size = sum(map(is_code, event.files))
        is_paperwork = (event.files and not size) or commit.subject.startswith(("docs:", "docs("))
        if _says_something(event) and not (has_code and is_paperwork):
            sizes.setdefault(commit.subject, (size, commit))
    return [each for _, each in sorted(sizes.values(), key=lambda it: -it[0])[:_MOST_COMMITS]]


def milestones(story: Story, told: str) -> list[Milestone]:
    """Nothing, unless a chapter was named or two commits add to what the page has `told`."""
    found: list[Milestone] = []
    named: dict[str, Milestone] = {}
    loose: list[Commit] = []
    waiting = {each.sha: each for each in own_commits(story)}
    for chapter in story.chapters:
        shas = [fact(each, "sha") for each in chapter.events if each.type == "commit"]
        commits = [waiting.pop(sha) for sha in shas if sha in waiting]
        if not _is_named(chapter, commits):
            loose += commits
            found += [Milestone(each.subject, [each]) for each in commits]
        elif chapter.title in named:
            named[chapter.title].commits += commits
        else:
            named[chapter.title] = Milestone(chapter.title, commits)
            found.append(named[chapter.title])
    main, known = _main_commits(story, loose), terms(told)
    adding = sum(len(terms(each.subject) - known) >= _FEWEST_NEW_TERMS for each in main)
    if adding < 2 and named.keys() <= {story.trajectory.title}:
        return []
    return [each for each in found if named.get(each.title) is each or each.commits[0] in main]
