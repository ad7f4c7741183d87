"""The titles that can be cut from a sentence."""

from __future__ import annotations

from collections.abc import Iterator

from trajectories.parse.markdown import unmarked
from trajectories.parse.topics import capitalized, shortened
from trajectories.patterns import regex
from trajectories.story.titles.verbs import CHANGING, ONGOING, PAST, PRESENT, VERBS
from trajectories.story.titles.wording import TYPE_PREFIX

LENGTH = 99
_SHORTEST = 20
#: A pull request's number, or a trailer that was typed on the subject's line.
_AFTER_SUBJECT = regex(r"(?: \(#\d+\))+$| [A-Z][a-z]+(?:-[A-Za-z]+)+: \S+.*|(?<!\.)\.$")
_DOUBLED = regex(r"^(fix): [Ff]ix ")
_PLACE = regex(
    r"""(?x) \ \((?:[\w./-]+\.\w+(?::[\d,-]+)?|lines?\ [^()]*|[\d\ ,+~-]+(?:\ lines)?)\)
    | \ (?:in|at|from|on)\ (?:[\w./-]+:|lines?\ )\d[\d,-]*(?<!,) | (?<=\w):\d[\d-]*
    | (?<!\S)[@~]?(?:/?[\w.…-]++/)++(?=[\w-]+\.[a-z]) | (?<!\S)@(?=\w+\.\w)"""
)
_INTERJECTION = regex(
    r"""(?ix) (?:(?:all\ )?(?:done|fixed|perfect|great|good(?:\ \w+)?|ok(?:ay)?|yes|right|got\ it
        |sure|you're\ (?:\w+\ )?right|I\ see|found\ it)(?:\ [-–—]|[,:])\s
    |(?:now|so|also|and),?\ )+"""
)
#: A file, a number or the name of a part of a report, before what is said of it.
_LABEL = regex(
    r"""(?ix) (?: [\w./-]+\.\w+ | (?:\w+\ )?\#?\d+(?:\ \(\w+\))? | (?:the\ )?(?:
        (?P<problem>(?:root\ )?cause|problem|issue|bug|before)
        | fix(?:ed)?|solution|after|summary|changes?|result|goal|bug\ fix)
    )(?::|\ [-–—])\ """
)
#: What a report's item is about, before what was done to it.
_ITEM_NAME = regex(r"(?:\S+ ){1,5}[-–—] (?=([A-Z][a-z]+) )")
_NEW = regex(
    r"(?:The n|An? n|N)ew (?!files?\b|tests?\b)((?:(?!(?:is|are|now|will)\b)\S++ ?){2,9})$"
)
_PROBLEM = regex(
    r"(?i)(?:I found )?the (?:\w+ )?(?:issue|problem|bug|cause)(?: here)? (?:is|was)(?: that|:) "
)
_DID = regex(
    r"(?:(?:I|[Ww]e)(?:'ve| have)? |The(?:se)? changes )?"
    r"(?:(?:also|now|just|[Ss]uccessfully) )*(\w+) (.+)"
)
_DOES = regex(
    r"(?i)(?:(?:this|the) (?:\w+ )?(?:fix|change|PR|commit|code|implementation|function) "
    r"|this |it )?"
    r"(?:(?:now|also|\w+ly) )*(\w+) (?!(?:is|are|were|now|have|I|in|made|add|\w+ed)\b)(.+)"
)
_INTENDS = regex(
    r"""(?ix) \b(?: I'll|I\ will|I'm\ going\ to|let\ me|let's|(?:can|could)\ (?:you|we)|please
    | (?:I|we)(?:\ (?:need|want)|'d\ like|\ would\ like)(?:\ you|\ us)?\ to|(?:I|we)\ should
    | (?:fix|solution|goal|approach)\ (?:is|was)\ to )
    \ (?:(?:help\ (?:you|me)|also|now|just|first|please)\ )*(\w+)\ (.+)"""
)
_THEN = regex(r",? (?:and then|and|then) ")
#: Said about the conversation, or about a state that soon passes.
_TALK = regex(
    r"""(?ix) \b(?:let\ me|let's|I'll|here(?:'s|\ is|\ are)|would\ you|want\ me|you're)\b
    | \bthe\ following\b
    | \b(?:tests?|checks?|lint\w*|builds?|CI|everything|all)\b[^.]{0,40}
      \b(?:pass(?:e[sd]|ing)?|green|clean|succe\w+|compiles?|fixed|resolved)\b
    | \b(?:complete|done|finished|ready|up\ to\ date)\W*$
    | ^(?:on\ \S+,|committed|pushed|pulled|switched|right\ now|or\ )"""
)
#: What follows a word that could be a verb shows that it is a noun.
_NOUN_FIRST = regex(
    r"[-–—]|(?:\S+ )?(?:is|are|was|were|has|have|now|will)\b|\S+: |(?:of|adds|\w+ed$)\b"
)
#: What it acts on was named before.
_NO_OBJECT = regex(
    r"""(?ix) \w+\ (?:(?:it|them|to|by|in)\b
    | (?:this|that|these|those)(?:$|\ (?:to|by|and|in|into|as|with)\b)
    | (?:the|this)\ (?:plan|fix|feature|changes?|code)(?:\W*$|\ to\ ) | me\b
    | (?:\w+\ ){1,2}changes\ to\ \S+$)"""
)
_MEANS = regex(r"\w+ (?:(?:it|this|that|the \w+) )?by (\w+) (.+)")
_PURPOSE = regex(r" (?:to|that lets you) (?:\w+ly )?(\w+) (?=\S+ \S)")
_FINISHED = regex(
    r"(?:(?:\w+, t|T)he )?(?P<what>[^,]{8,70}?) (?:is|are|(?P<been>has been|have been)) "
    r"(?:now |\w+ly )*(?P<verb>\w+)(?: successfully)?(?P<rest>(?: .+)?)"
)
_SUMMARY_OF = regex(
    r"(?:Here's a s|S)ummary of the (?:changes to (?=[a-z]+ )(?!the )|(?!changes|\w+ fixes))"
    r"((?:\S+ ){2}.+)"
)
_NEXT_VERB = regex(
    r"(?<= and )[a-z]+(?= (?:the|an?|all|it|its|them|\w+[A-Z_]\w+)\b)|(?<=, and )[a-z]+(?= )"
)
#: What follows is the point of a statement.
_TURNS = regex(r"\b(?:but|which)\b")
_ASIDE = regex(r" \([^()]*\)")
_BREAK = regex(
    r"[;:] | [-–—] |—|,? (?:so|because|since|which|but|and then|while) |, (?:\w+ing|then) "
)
_WEAK_BREAK = regex(r" (?:by|with|using|instead of|rather than|when|where|before|after|via) ")
_DANGLING = regex(
    r"""(?ix) (?:\ with\ the\ following\ .*)?
    (?:,?\ (?:with|by|to|for|in|as|that|which|including|covering|using|like|and|the|an?|from|of|but
        |follows|so|first|right|even|like\ this
        |(?:the\ following|these|two|three|\d+)(?:\ \w+)?(?=:)))*
    [\s.:!,]*$"""
)
_CONDITION = regex(r"(?i)^(?:\w+: )?(?:when|if|after|before|since|once) ")
_LEADS_ON = {
    "now",
    "is",
    "are",
    "was",
    "were",
    "be",
    "has",
    "have",
    "will",
    "can",
    "may",
    "not",
    "only",
}
_BEFORE_VERB = {"now", "that", "which", "to", "will", "also", "explicitly"}


def tidy(subject: str) -> str:
    """A commit's subject, or the name of a plan or a pull request, as a title."""
    text = shortened(_AFTER_SUBJECT.sub("", subject.strip()), LENGTH)
    text = _DOUBLED.sub(r"\1: ", text)
    if text.count("(") > text.count(")"):
        text = text.rpartition("(")[0].rstrip() or text
    return text if TYPE_PREFIX.match(text) else capitalized(text)


def _is_whole(text: str) -> bool:
    is_closed = text.count("(") == text.count(")") and text.count('"') % 2 == 0
    is_condition = _CONDITION.search(text) and "," not in text
    *_, before, last = ["", *text.split(" ")]
    lacks_object = before in _BEFORE_VERB and (last in VERBS or last in PRESENT)
    return (
        text.count(" ") > 1
        and is_closed
        and not (is_condition or lacks_object or last in _LEADS_ON)
    )


def cuts_of(clause: str, kind: str) -> Iterator[tuple[str, str]]:
    """The whole of it if that fits, and its main clause. Each comes with a cue."""
    is_action = kind not in ("problem", "statement", "new behaviour")
    clause = _ASIDE.sub("", clause) if "(" in clause else clause
    strong = _BREAK.search(clause, _SHORTEST)
    main = clause[: strong.start()] if strong else clause
    cuts = [] if clause.endswith(":") else [(clause, "whole")]
    if clause.endswith(":") and kind != "problem":
        cuts.append((clause, "leads in"))
    if strong and (is_action or not _TURNS.search(clause, strong.start())):
        cuts.append((main, "main clause"))
    if is_action and len(main) > 70:
        for weak in list(_WEAK_BREAK.finditer(main, 30, LENGTH + 8))[-2:]:
            cuts.append((main[: weak.start()], "trimmed"))
    for text, cue in cuts:
        if len(text) <= LENGTH + 10:
            ending = _DANGLING.search(text, max(len(text) - 30, 0))
            if _is_whole(text := text[: ending.start()] if ending else text):
                yield text, cue


def _command(verb: str, rest: str, forms: dict[str, str]) -> str:
    """With any second verb, as in "fixed the sign and added a test", in the same form."""
    return f"{verb} {_NEXT_VERB.sub(lambda word: forms.get(word[0], word[0]), rest)}"


def _actions(sentence: str) -> Iterator[tuple[str, str]]:
    """What it says was or will be done, as a command."""
    if (did := _DID.match(sentence)) and (verb := PAST.get(did[1].lower())):
        yield _command(verb, did[2], PAST), "did"
    elif did and did[1].lower() in VERBS and not _NOUN_FIRST.match(did[2]):
        yield f"{did[1]} {did[2]}", "command"
    elif intends := _INTENDS.search(sentence):
        # "Let me read the code and fix the sign" announces two things.
        wanted = f"{intends[1]} {intends[2].rstrip('?')}"
        for clause in [wanted, *_THEN.split(wanted, 1)[1:]]:
            verb, _, rest = clause.partition(" ")
            if verb.lower() in VERBS and not _NOUN_FIRST.match(rest):
                yield clause, "intends"
                break
    elif (does := _DOES.match(sentence)) and PRESENT.get(does[1].lower()) in CHANGING:
        yield _command(PRESENT[does[1].lower()], does[2], PRESENT), "does"
    elif new := _NEW.match(sentence):
        yield f"add {new[1]}", "new"
    elif summed := _SUMMARY_OF.match(sentence):
        yield summed[1], "finished"
    elif finished := _FINISHED.match(sentence):
        what, verb = finished["what"], PAST.get(finished["verb"])
        if finished["verb"] in ("complete", "completed"):
            yield what, "finished"
        elif verb and (finished["been"] or verb == "implement"):
            what = what[0].lower() + what[1:] if what.partition(" ")[0].istitle() else what
            yield f"{verb} {what}{finished['rest']}", "finished"


def clauses_of(sentence: str, *, is_problem: bool = False) -> Iterator[tuple[str, str]]:
    """Each with its kind. `is_problem`: it stands under a heading such as "Root cause"."""
    text = _PLACE.sub("", unmarked(sentence) if "*" in sentence else sentence.replace("`", ""))
    if interjection := _INTERJECTION.match(text):
        text = text[interjection.end() :]
    if label := _LABEL.match(text):
        text, is_problem = text[label.end() :], bool(label["problem"])
    if (item := _ITEM_NAME.match(text)) and item[1].lower() in PAST:
        text = text[item.end() :]
    if problem := _PROBLEM.match(text):
        text, is_problem = text[problem.end() :], True
    actions = [] if is_problem else list(_actions(text))
    yield from (each for each in actions if not _NO_OBJECT.match(each[0]))
    if not actions and not _TALK.search(text):
        yield text, "problem" if is_problem else "new behaviour" if " now " in text else "statement"
    for action, _ in actions:
        if (means := _MEANS.match(action)) and (verb := ONGOING.get(means[1])):
            yield _command(verb, means[2], ONGOING), "purpose"
        # What a change is for says more than the change.
        for purpose in _PURPOSE.finditer(action):
            if purpose[1] in CHANGING:
                yield action[purpose.start(1) :], "purpose"
                break
