"""Whether a prompt asks for new work or picks an option, and the options that a reply offers."""

from __future__ import annotations

import re
from functools import lru_cache

from trajectories.model import Alternative, Decision
from trajectories.parse.markdown import sentences, unmarked, without_code
from trajectories.parse.topics import SCAN_LIMIT, topic_of
from trajectories.patterns import regex
from trajectories.text import one_line

_OPTION = regex(
    r"(?i)( {0,3})(?:#{1,4} |[-*] )?(?:\*\*)?(?:(?:option|approach) ([1-9a-h])\b"
    r"(?:\*\*)? ?[.):—–-]?|\(?([1-9a-h])[.)](?=[ *]))\s*(\S.*)"
)
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_PICK = regex(
    r"""(?ix)
    (?:(?:ok(?:ay)?|yes|yeah|sure|hm+|please|i\ think|let'?s|i'?d|i'?ll|we'?ll|i|just)[,.]?\ )*+
    (?P<verb>(?:go\ (?:with|for)|do|use|pick|take|choose|prefer|try|like|want)\ )?
    (?:the\ (?=first|second|third|fourth|fifth|last))?(?P<noun>(?:option|approach|number)\ |\#)?
    \(?(?P<which>[1-9a-h]|first|second|third|fourth|fifth|last)\b\)?
    (?:\ (?:one|option|approach))?(?:,?\ (?:please|pls|thanks|it\ is|sounds\ good|is\ fine))?
    (?:[.!]*$|(?:[,.:;!]\s|\ [-–—]\ |\ (?=because|since))\s*(?P<rest>.+))""",
    re.DOTALL,
)
_ASKS_TO_CHOOSE = regex(
    r"(?i)\b(?:which|options?|approach(?:es)?|prefer\w*|choose|choices?|pick|alternatives?|ways"
    r"|either|recommend\w*|would you like|do you want|want me to|should (?:i|we))\b"
)
_LEAD_IN = regex(r"(?i)\b(?:(?:want|like) me to|(?:should|shall) (?:i|we)|you prefer):\W*$")
_NOT_ONE_PICK = regex(r"(?i)\b[1-9]\b|\boption\b|^(?:no|not|wrong|what|why|how)\b|\?|\bthen\b")
_LONGEST_GIT_PROMPT = 120
_GIT_WORDS = regex(r"\b(commit|push|pr|pull request|branch|merge|rebase|ship|squash)\b", re.I)
_GIT_FILLER = {
    *("a", "ahead", "all", "also", "an", "and", "as", "branch", "can", "changes", "commit"),
    *("could", "create", "do", "draft", "everything", "feature", "first", "for", "go", "good"),
    *("great", "in", "into", "it", "just", "let", "lets", "looks", "main", "make", "master", "me"),
    *("merge", "new", "nice", "now", "ok", "okay", "on", "onto", "open", "origin", "our", "please"),
    *("pr", "pull", "push", "put", "rebase", "remote", "request", "s", "separate", "ship", "so"),
    *("squash", "thanks", "that", "the", "them", "then", "these", "this", "those", "to", "up"),
    *("us", "we", "work", "yes", "you", "your"),
}


def is_substantial(prompt: str) -> bool:
    """Whether it says what to work on, unlike "yes", "2", "go on" or `/clear`."""
    pick = _PICK.fullmatch(prompt[:SCAN_LIMIT].strip())
    return not (pick and (pick["verb"] or pick["noun"] or not pick["rest"])) and bool(
        topic_of(prompt)
    )


@lru_cache(maxsize=256)
def is_request(prompt: str) -> bool:
    """Whether a prompt asks for something new. "Yes" and "commit this and push" do not."""
    if len(prompt) <= _LONGEST_GIT_PROMPT and _GIT_WORDS.search(prompt):
        return len(set(re.findall(r"[\w/-]+", prompt.lower())) - _GIT_FILLER) > 1
    return is_substantial(prompt)


def may_answer(prompt: str) -> bool:
    """Whether it could pick an option, or says too little to be read without its question."""
    return bool(_PICK.fullmatch(prompt[:SCAN_LIMIT].strip())) or not topic_of(prompt)


def _closing_lines(reply: str) -> list[str]:
    return [line for line in without_code(reply)[-SCAN_LIMIT:].splitlines() if line.strip()]


def _question_in(line: str) -> str:
    """The last question of a line, if at most one sentence follows it."""
    parts = [part for part in sentences(unmarked(line)) if part]
    ends = ((part, part.rstrip("*_)\"' ")) for part in parts[-2:])
    # A bare `??` is how git marks an untracked file.
    asked = [part for part, end in ends if end.endswith(("?", "？")) and not end.endswith(" ??")]
    return one_line(asked[-1], 300) if asked else ""


def _completed(lead_in: str, options: list[Alternative]) -> str:
    """The question that "Do you want me to:" and its list make together."""
    start = sentences(unmarked(lead_in))[-1]
    return one_line(f"{start} {', or '.join(each.option for each in options)}?", 300)


def closing_question(reply: str) -> str:
    """The question that a reply ends in, even if a list of options follows it."""
    lines = _closing_lines(reply)
    options, first, last = _last_list(lines)
    if options and first and last == len(lines) - 1 and _LEAD_IN.search(lines[first - 1]):
        return _completed(lines[first - 1], [_option(text) for _, text in options])
    while lines:
        line = lines.pop()
        listed = _OPTION.match(line) or line.startswith(("- ", "* ", "  "))
        if (question := _question_in(line)) or not listed:
            return question
    return ""


def _last_list(lines: list[str]) -> tuple[list[tuple[str, str]], int, int]:
    """The labels and texts of the last list that counts from 1 or A, and its outer lines."""
    options: list[tuple[str, str]] = []
    first = last = indent = 0
    for number, line in enumerate(lines):
        if not (item := _OPTION.match(line)):
            continue
        label = (item[2] or item[3]).lower()
        if options and len(item[1]) > indent:
            continue
        if label in "1a":
            options, first, indent = [], number, len(item[1])
        elif not options or ord(label) != ord(options[-1][0]) + 1:
            continue
        options.append((label, item[4]))
        last = number
    return options, first, last


def option_name(label: str) -> str:
    return re.sub(r"(?i) ?\(recommended\)", "", label)


def _option(text: str) -> Alternative:
    """An option's name, and what the agent said about it."""
    parts = re.split(r"(?<=\S)\*\*[:.]?(?: |$)| [-–—] |: |\. ", text.lstrip("*:—–- "), maxsplit=1)
    name = option_name(unmarked(parts[0])).rstrip(".:,?")
    about = unmarked(parts[1]).lstrip("-–— ") if len(parts) > 1 else ""
    return Alternative(one_line(name, 160), one_line(about, 300))


def picked_option(reply: str, prompt: str) -> Decision | None:
    """The decision made by a prompt that picks exactly one of the options that a reply offers."""
    pick = _PICK.fullmatch(prompt.strip()) if len(prompt) <= 400 else None
    if not pick or _NOT_ONE_PICK.search(rest := pick["rest"] or ""):
        return None
    which = pick["which"].lower()
    # "1. Yes" answers a question, and "First, add a test" is an instruction.
    if rest and not (pick["verb"] or pick["noun"] or re.match(r"(?i)because|since|but", rest)):
        return None
    lines = _closing_lines(reply)
    options, first, last = _last_list(lines)
    around = [*lines[max(first - 1, 0) : first], *lines[last + 1 :]]
    offered = any(map(_ASKS_TO_CHOOSE.search, [*around, *lines[first : first + 1]]))
    completes = first > 0 and _LEAD_IN.search(lines[first - 1]) is not None
    all_questions = all(text.rstrip("* ").endswith("?") for _, text in options)
    if len(options) < 2 or not (completes or (offered and not all_questions)):
        return None
    labels = [label for label, _ in options]
    by_place = dict(zip(_ORDINALS, labels, strict=False)) | {"last": labels[-1]}
    if (which := by_place.get(which, which)) not in labels:
        return None
    others = [_option(text) for _, text in options]
    chosen = others.pop(labels.index(which))
    asked = [question for line in around if (question := _question_in(line))]
    lead_in = sentences(unmarked(lines[first - 1]))[-1] if first else ""
    # "Which do you prefer?" does not name the subject, but the line above the list may.
    specific = [text for text in (*asked, lead_in) if len(text.split()) > 5]
    question = next(filter(None, (*specific, *asked, lead_in)), "Which option?")
    question = re.sub(r"(?i)^question \d[^:]{0,12}: *", "", question).rstrip(":")
    return Decision(
        question="How to go on?" if completes else one_line(question[:1].upper() + question[1:]),
        chosen=chosen.option,
        alternatives=[Alternative(other.option) for other in others],
        reasoning=one_line(rest, 400) or chosen.reason,
        derived="reply",
        offered=not rest,
    )
