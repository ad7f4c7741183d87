"""What a closing reply, a pull request or a commit message says was done, and what is left.

Everything returned is whole sentences of the text, without emphasis.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby, pairwise, takewhile

from trajectories.parse.markdown import sentences
from trajectories.parse.topics import capitalized
from trajectories.patterns import regex
from trajectories.story.report_blocks import Block, blocks

_LENGTH = 1200
_ITEM_LENGTH = 380
_ITEMS = 9
_LEFT = 5
_BOX = regex(r"\[[ xX]\]")
#: Verbs with which a report of a change begins.
DONE = regex(
    r"""(?ix) (?:(?:I|we)(?:'ve|\ have)?\ )? (?:(?:also|now|just|successfully)\ )* (?P<what>
    (?!(?:need|check|look|verifi|confirm|push|committ|rebas|search|test|us|bas|expect|want|notic
       |start|tri|pass|fail|ask|finish|unrelat|recommend|suggest|propos|miss)ed\b)
    (?:[a-z-]{2,}(?<!e)ed|made|built|wrote|rewrote|split|set\ up|put)\ .+)"""
)
_COMMAND = regex(
    r"(?:Add|Allow|Build|Create|Drop|Extract|Fix|Implement|Introduce|Make|Move|Refactor|Remove"
    r"|Rename|Replace|Rewrite|Split|Support|Switch|Update|Use)s? "
)
_CHANGED = regex(
    r"(?i)\b(?:now|no longer|instead of|the fix|(?:has|have) been|"
    r"(?:add|fix|remov|updat|creat|implement|chang|replac|mov|renam|refactor|extract)ed)\b"
)
_REFERS_BACK = regex(r"(?i)(?:but|and|now|it|this|that|they|both|yes|so)\b|.*\byour?\b")
_INTERJECTION = regex(
    r"(?i)(?:all )?(?:done|perfect|great|excellent|good|ok(?:ay)?|yes|right|got it|sure|fixed)"
    r"(?:, \w+)?(?: [-–—] |[,:] )|summary: "
)
#: Said to the user about the conversation, or about a state that soon passes.
_TALK = regex(
    r"""(?ix) \?\W*$
    | ^(?:here(?:'s|\ is|\ are)|let\ me|let's|now\ (?:I|let)|I(?:'ll|\ will|\ see))\b
    | \b(?:you(?:'re|\ are|\ were)\ (?:\w+\ )?(?:right|correct)|let\ me\ know|want\ me|would\ you
      |if\ you(?:'d|\ want|\ like)|(?:good|great|fair)\ (?:catch|point|question|call|idea)|sorry
      |you(?:'ll|\ will|\ should)|try\ \w+ing|should\ (?:now\ )?work
      |being\ generated|you\ can\ see
      |your\ (?:\w+\ ){0,2}(?:point|comments?|feedback|question|suggestion|concern|assessment)
      |I\ agree|safe\ to\ ignore|(?:excellent|great|good)\ (?:feedback|news|research)
      |ready\ (?:for|to|when)|feel\ free|(?:full|complete|clear)\ picture|my\ previous|apolog\w+)\b
    | ^\W*(?:(?:committed|pushed|merged|rebased)\b|(?:commits?|branch|PR|status|duration):)
    | ^\W*(?:the\ )?(?:PR|pull\ request)\b.{0,24}(?:\ up|created|open|updated|http)
    | ^now\ (?:update|add|run|commit|fix|create|check|verify|remove)\b
    | ^(?:I(?:'ve)?\ (?:found\ and\ )?(?:fixed|found|made)|the\ changes\ (?:were|are)
        |(?:I(?:'ve)?\ )?(?:successfully\ )?(?:completed|addressed|implemented))
      (?:\ (?:the|all|both|two|three|these|\d+))*
      (?:\ (?:issue|problem|bug|change|fixe?|task)s?)?\W*$
    | ^(?:also\ )?(?:added|removed|updated)\ (?:[^ ]+\ ){0,4}imports?\b(?:\ for\ .*|\ \(.*\))?\W*$
    | ^summary\ of\b.{0,30}$ | ^https?://\S+$ | ^(?:closes|fixes|resolves|refs)\ \S+$"""
)
#: The record of the checks says this better.
_STATUS = regex(
    r"""(?ix) \b(?:tests?|checks?|lint\w*|builds?|CI|everything|all|type-?check\w*|suite|both)\b
      [^.]{0,40} \b(?:pass(?:e[sd]|ing)?|green|clean(?:ly)?|succe\w+|compiles?|good|work(?:s|ing))\b
    | \b(?:complete|completed|done|finished|in\ place|applied|verified)\b(?:,\ \w+|\ \w+ly)?\W*$
    | \b(?:is|are)\ valid\W*$ | \bno\ (?:outstanding|remaining|open)\ (?:issues|problems)\b
    | ^the\ \w+\ (?:works|is\ working|looks?\ (?:good|correct|right))\b
    | \b(?:is|are)\ (?:now\ )?(?:complete|done)\b(?!\ (?!(?:and|with|for|now|on|in)\b)\w)
    | \b0\ (?:errors|issues|fail\w*)"""
)
_LEADS_ON = regex(
    r"(?i)\b(?:with|by|to|is|are|was|were|for|from|in|as|like|now|following|follows|these|this"
    r"|includ\w+|summary|shows?|be|that|of|if|when|where|and|either|example|use|run|see|can|will|render|output):$"
)
_SUMMARY = regex(
    r"(?i)(?:(?:final |implementation )?summary|overview|description|what|tl;?dr|"
    r"(?:(?:key|main|major) )?changes?|(?-i:[^a-z]*(?:COMPLETE|DONE))|"
    r"(?:the )?(?:fix(?:es)?|solution|problem|bug|issue|(?:root )?cause)|why|context|results?)\b"
)
#: An opening paragraph that still answers what came before, or asks something of the user.
_ANSWERS = regex(
    r"(?:Those|That|Yes|No|But)(?:,|'s| (?!longer))|.*\b[Yy]ou (?:may|might|need|must|have to)\b"
)
_PROBLEM = regex(r"(?i)(?:context|background|motivation|why|(?:the )?problem(?: statement)?)$")
_OF_THE_PLAN = regex(r"(?i)\b(?:the user (?:request|ask|want)|this (?:plan|document))")
_CAUSE = regex(r"(?i)\b(?:(?:root )?cause|bug|problem|issue)(?::| (?:was|is)\b)")
#: Introduces a list that goes through the files.
_FILES = regex(
    r"(?i)(?:(?:(?:new|modified|changed|updated) )?files?(?: (?:changed|modified|created|updated))?"
    r"|code changes|modified|created)(?: \(\d+\))?:?$"
)
#: Introduces how things no longer are.
_BEFORE = regex(r"(?i)(?:before|previously|old \w+)(?: \(.*\)| (?:the|this) \w+)?:?$")
_WORK_IS_DONE = regex(r"(?i)\b(?:changes?|fix(?:es)?|implementation|refactor\w*) (?:is|are)\b")
_OTHER = regex(
    r"(?i).*\b(?:test plan|verif\w+|validation|how to|usage|examples?|screenshots?|checklist|"
    r"benefits|commits?|next|options?|questions?|test results|to test)\b|testing$"
)
_LEFT_HEADING = regex(
    r"(?i)(?:what(?:'s| is)? )?(?:remain(?:s|ing)(?: work| tasks| items| steps)?|left(?: to do)?|"
    r"still (?:to do|open|needed|missing)|next steps?|follow[- ]?ups?|to[- ]?dos?|out of scope|"
    r"not (?:yet )?(?:done|implemented|addressed|included|covered)|future work|deferred|"
    r"known (?:issues|limitations|gaps))(?: \(.*\))?"
)
_LEFT_LABEL = regex(r"(?i)^(?:still to do|left to do|remaining work|to-?do|follow-up): ")
_LEFT_SENTENCE = regex(
    r"(?i)\b(?:still needs? to be|(?:is|are) not yet (?:implemented|done|supported|covered)|"
    r"(?:for|in|as) a (?:follow-up|(?:separate|later) (?:PR|change))|remains? to be done)\b"
)
_CHORE_LEFT = regex(r"(?i)\b(?:commit|push|merge|PR|pull request|review)\b|^\W*/|^To ")


def statements(paragraph: str) -> Iterator[str]:
    """Its sentences that are about the work."""
    for sentence in sentences(paragraph):
        if interjection := _INTERJECTION.match(sentence):
            sentence = sentence[interjection.end() :]
            sentence = re.sub(r"^[a-z](?=[a-z]* )", lambda letter: letter[0].upper(), sentence)
        is_status = _STATUS.search(sentence) and not DONE.match(sentence)
        if len(sentence.split()) > 2 and not is_status and not _TALK.search(sentence):
            # A description does not speak of its author.
            done = DONE.match(sentence)
            yield capitalized(done["what"]) if done and sentence.startswith("I") else sentence


def _within(parts: list[str], limit: int) -> list[str]:
    """The first, and as many more as fit."""
    total = 0
    return [part for n, part in enumerate(parts) if (total := total + len(part)) <= limit or not n]


def _closed(parts: list[str]) -> list[str]:
    """For sentences whose list or code block is left out."""
    if parts and parts[-1].endswith(":"):
        return parts[:-1] if _LEADS_ON.search(parts[-1]) else [*parts[:-1], f"{parts[-1][:-1]}."]
    return parts


def _item(label: str, details: list[str]) -> str:
    """An item that only names a file or a topic takes in what is listed under it."""
    said = _closed(list(statements(label)))
    if details and (len(label.split()) < 7 or label.endswith(":")):
        more = [each.rstrip(".") for text in details for each in _closed([*statements(text)])[:1]]
        return f"{label.rstrip(':.')}: {'; '.join(_within(more, _ITEM_LENGTH))}" if more else ""
    return " ".join(_within(said, _ITEM_LENGTH))


def _items(run: list[Block]) -> list[str]:
    groups: list[list[str]] = []
    for block in run:
        if block.indent > run[0].indent + 1:
            groups[-1].append(block.text)
        else:
            groups.append([block.text])
    found = (_item(label, details) for label, *details in groups if not _BOX.match(label))
    return [f"- {item}" for item in found if item]


def _sections(found: list[Block]) -> list[tuple[str, list[Block]]]:
    sections: list[tuple[str, list[Block]]] = [("", [])]
    for block in found:
        if block.kind == "heading":
            sections.append((re.sub(r"^\d+[.)] ", "", block.text), []))
        else:
            sections[-1][1].append(block)
    return sections


def _introduces_changes(sentence: str) -> bool:
    """Whether a list after it may be of what was changed."""
    if not sentence.endswith(":"):
        return not sentence.endswith("?")
    is_status = _STATUS.search(sentence) and not _WORK_IS_DONE.search(sentence)
    return not (is_status or _OTHER.match(sentence) or _BEFORE.match(sentence))


def _lines(body: list[Block]) -> list[str]:
    """A section's paragraphs, and its items with a dash before them."""
    runs = [(kind, list(run)) for kind, run in groupby(body, key=lambda block: block.kind)]
    lines: list[str] = []
    is_wanted = True
    for number, (kind, run) in enumerate(runs):
        if kind == "item" and is_wanted:
            lines += _items(run)
        for block in run if kind == "text" else []:
            last = sentences(block.text)[-1]
            is_wanted = _introduces_changes(last)
            said = _within([s for s in statements(block.text) if not _is_left(s)], _ITEM_LENGTH)
            has_list = block is run[-1] and any(k == "item" for k, _ in runs[number + 1 :][:1])
            if (
                lines
                and has_list
                and is_wanted
                and len(block.text.split()) < 3
                and last.endswith(":")
            ):
                # Without its label, the list would seem to go on from the one before.
                said = [last]
            if said := said if has_list and is_wanted else _closed(said):
                lines.append(" ".join(said))
    return lines


def account_of(text: str) -> str:
    """The opening of what it says about the work: a few paragraphs and list items."""
    lines: list[str] = []
    for heading, body in _sections(blocks(text)):
        if _OTHER.match(heading) or _LEFT_HEADING.fullmatch(heading):
            if lines:
                break
        elif _FILES.match(heading):
            # The page lists the files, so this is needed only where little else is said.
            lines += _lines(body) if sum(map(len, lines)) < _ITEM_LENGTH else []
        elif _BEFORE.match(heading):
            continue
        elif heading and not _SUMMARY.match(heading) and len(heading) < 80:
            # A heading over a list is the label of that list alone.
            listed = list(takewhile(lambda block: block.kind == "item", body))
            details = [line.removeprefix("- ") for line in _lines(listed or body)]
            lines += [f"- {item}"] if details and (item := _item(f"{heading}:", details)) else []
        elif sum(map(len, lines)) > _LENGTH // 2:
            break
        else:
            lines += _lines(body)
    if len(lines) > 1 and _ANSWERS.match(lines[0]) and not lines[0].endswith(":"):
        del lines[0]
    return joined(_within(lines, _LENGTH)[: _ITEMS + 1])


def problem_in(plan: str) -> str:
    """The opening of the section in which it says why."""
    for heading, body in _sections(blocks(plan)):
        if _PROBLEM.match(heading) and body and body[0].kind == "text":
            said = [each for each in statements(body[0].text) if not each.endswith(":")]
            return (
                "" if _OF_THE_PLAN.search(body[0].text) else " ".join(_within(said, _LENGTH // 2))
            )
    return ""


def states_cause(account: str) -> bool:
    return bool(_CAUSE.search(opening_of_account(account)))


def can_follow(sentence: str) -> bool:
    """Whether it tells of a change to a reader who has not seen the request."""
    return tells_of_change(sentence) and not _REFERS_BACK.match(sentence)


def joined(lines: list[str]) -> str:
    """Paragraphs and items as Markdown. A line keeps its colon only if a list follows."""
    closed = [
        line if following.startswith("- ") else " ".join(_closed(sentences(line)))
        for line, following in pairwise([*lines, ""])
    ]
    runs = groupby(filter(None, closed), key=lambda line: line.startswith("- "))
    return "\n\n".join(("\n" if is_list else "\n\n").join(run) for is_list, run in runs)


def gist_of(account: str) -> str:
    """One sentence. A commit's body may open with a cause, and name its change afterwards."""
    said = [each for line in account.splitlines() for each in sentences(line.removeprefix("- "))]
    first = next(filter(_COMMAND.match, said), said[0])
    return re.sub(r"(?: with| by| in)?:$", "", first)


def lead_of(account: str) -> str:
    """Its first sentence that tells of a change and can stand alone, or nothing."""
    lines = account.splitlines()
    for number, line in enumerate(lines):
        said = sentences(line.removeprefix("- "))
        if len(said) == 1 and line.endswith(":") and (DONE.match(line) or " now " in line):
            listed = takewhile(
                lambda each: each.startswith("- "), filter(None, lines[number + 1 :])
            )
            said = [_item(line, [each.removeprefix("- ") for each in listed])]
        for sentence in _closed(said):
            tells = DONE.match(sentence.partition(": ")[2]) or DONE.match(sentence)
            stands_alone = len(sentence.split()) > 5 and not _REFERS_BACK.match(sentence)
            if stands_alone and (tells or " now " in sentence):
                return sentence
    return ""


def opening_of_account(account: str) -> str:
    """Its first paragraph or item, without the details that follow."""
    return joined(account.splitlines()[:1])


def tells_of_change(account: str) -> bool:
    # Further on, a word such as "Untested" more often describes than reports.
    parts = re.split(r"(?m)^- |: ", account)[:6]
    return bool(_CHANGED.search(account) or any(map(DONE.match, parts)))


def _is_left(sentence: str) -> bool:
    return bool(_LEFT_LABEL.match(sentence) or _LEFT_SENTENCE.search(sentence))


def left_in(text: str) -> list[str]:
    """What it says is still to be done, apart from committing and merging."""
    found: list[str] = []
    for heading, body in _sections(blocks(text)):
        if _LEFT_HEADING.fullmatch(heading):
            # After code or a rule, the reply has moved on.
            lines = _lines(list(takewhile(lambda block: block.kind != "other", body)))
            listed = [line.removeprefix("- ") for line in lines if not line.endswith(":")]
            found += [each for each in listed if not _CHORE_LEFT.search(each)]
        else:
            said = (each for block in body for each in _closed([*statements(block.text)]))
            found += [_LEFT_LABEL.sub("", each) for each in said if _is_left(each)]
    return found[:_LEFT]
