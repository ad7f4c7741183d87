"""Which sentences of a prompt, a retrospective or a decision outlast their task.

The cues are English. A missed lesson costs little, since `remember` adds it, while a queue full of
noise goes unread, so each rule is narrow.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from trajectories.lessons import similarity
from trajectories.parse import coerce, markdown
from trajectories.parse.quotations import own_words
from trajectories.patterns import regex
from trajectories.payloads import RetrospectivePayload

_LONGEST = 320
#: Past this a prompt is a specification or a paste, whose rules are for its own task.
_TYPED_PROMPT = 1500
_SHORT_PROMPT = 500
_MOST = 3


def _any(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives), re.IGNORECASE)


#: The headings, labels and fields of an issue, a message or a document.
_DOCUMENT = regex(
    r"^\s*(?:#{1,6} |[-*] \[[ x]\]|[-=]{3,}\s*$|\*\*[^*\n]+\*\*:?\s*$|@\w|\[?[A-Z]{2,10}-\d+\b"
    r"|(?i:title|subject|from|to|description|summary|body|author|reporter|labels?|steps[\w ]*):)"
    r"|(?i:\b(?:issue|ticket|e-?mail|message|comment|readme|pasted?)\b[^.\n]{0,60}(?::|\.?\n))"
    r"|(?i:\b(?:says?|said|wrote|writes|according to)\b)",
    re.M,
)
_CLAUSE_END = regex(r"; |, so | [-—] ")
_BULLET = regex(r"^\s*(?:[-*•]|\d+[.)])\s+")
#: It makes sense only beside what came before it.
_NEEDS_CONTEXT = _any(
    r"^(?:it|its|this|that|these|those|they|their|both|such|so|but|and|then|also|instead)\b",
    r"^(?:otherwise|however|same|here|each)\b",
    r"^the (?:same|other|former|latter|rest|script|code|function)\b",
    r"\b(?:above|below|this one|that one)\b",
)
#: It is about the task in hand.
_TEMPORARY = _any(
    r"\b(?:for now|right now|this time|today|tomorrow|yet|at the moment|temporarily|until)\b",
    r"\b(?:this|that|the current) (?:pr|branch|task|change|commit|ticket|issue|session|fix|bug)\b",
    r"\[REDACTED|\[private",
)
#: It is empty, or only gives a verdict.
_NO_LESSON = _any(
    r"^(?:none|n/a|nothing)\b", r"\b(?:went \w+|(?:is|are|was) (?:great|good|important|key))\W*$"
)

_CORRECTING = _any(
    r"^(?:no+|nope|wrong|wait|stop|actually|again|ugh|hmm+|that'?s (?:wrong|not right))"
    r"(?:\s*[,.!:—–-]+\s*|\s+(?=use\b|we\b|don'?t\b))",
    r"^(?:I(?:'ve| have)?(?: already| just)? told you|I keep telling you|as I said"
    r"|how many times do I have to (?:tell you|say it))(?: before| already| again)?[,:]? (?:to )?",
)
_HERE = r"in this (?:repo|repository|project|codebase)"
_LASTING = _any(
    r"^(?:from now on|going forward(?! with)|as a rule|by convention|for future reference"
    r"|(?:please )?(?:remember|keep in mind)"
    r"(?=[:,]| that (?:the|we|our|all|every|\S+ (?:is|are|has|\w+s))\b| we (?!\w+ed\b)"
    r"| to (?:always|never)\b| to .* (?:after|before|when|whenever) \w))"
    r"[,:]?\s*(?:that |to )?"
)
#: It makes a rule of an instruction, but starts a request or a plan just as often.
_WIDENING = _any(rf"^(?:in (?:the )?future|next time|{_HERE})[,:]?\s*")
_POLITE = _any(
    r"^(?:(?:please|and|also|but|ok|okay|oh|btw|fyi|note|important|just|one (?:more )?thing)"
    r"\b[,:]?\s*)+"
)
#: A rule that is tacked on to a request.
_AFTERTHOUGHT = _any(r"^(?!always|never)[^,]*, (?:and|but) (?=always |never |from now on)")
#: After "always" or "never" these report what happens, and ask for nothing.
_REPORTED = (
    r"(?!embed\b)(?:mind|gets?|got|see|seen|heard|had|saw|knew|thought|the|an?|end up|seem"
    r"|\w+(?:[^e]ed|\w\wing|[^su]s))\b"
)
_HABIT = rf"(?:always|never) (?!{_REPORTED})"
_DONT = r"(?:don'?t|do not)"
_OFTEN = r"(?:always |really |generally |usually |much )?"
_RULE = _any(
    rf"^(?:(?:you|we) (?:should |must )?)?{_HABIT}",
    rf"^(?:when|if(?= (?:you|we)\b)|before|after|for|in) (?!I\b)[^,]{{3,60}}, {_HABIT}",
    r"^(?:whenever|every time|any ?time) you\b[^,]{3,80}, (?!it\b|the\b|I\b|you\b)\w",
    rf"^{_DONT} (?:ever\b|.*\b(?:ever|any ?more)[.!]*$)",
    r"^(?:make sure|be sure) (?:to|you) (?:always|never)\b",
    rf"^(?:I|we)(?:'d| would)? {_OFTEN}prefer\b|^prefer (?!not\b)",
    rf"^(?:I|we) {_OFTEN}like to use\b",
    r"^I(?:'d| would) rather\b.* than |^I always want\b|^my preference is\b",
    r"^I (?:don'?t like|dislike|hate) (?!the\b|how\b|what\b|your\b|my\b|th[ei]se?\b)[\w -]+s[.!]*$",
    r"^stop (?:us|add|writ|putt|creat|mock|leav)ing (?!the\b)",
    rf"^we (?:only |{_DONT} )?(?:use|allow|support)\b.*\b(?:here|not|instead|in this)\b",
    rf"^we (?:only |{_DONT} )?use [\w.+-]+ for [\w -]{{3,30}}[.!]*$",
    r"^(?:our|the) (?:convention|rule|policy|style) (?:here )?is\b",
    r"\b(?:from now on|going forward)[.!]*$",
    rf"^(?:use|{_DONT}|avoid|keep|put|write)\b(?!.* to \w).*\b(?:{_HERE}|in (?:the )?future)\b",
    # Of a class of things. "The button should always..." is this task's requirement.
    r"^(?!the\b)[\w`./ -]{3,50}(?<!there) (?:should|must) (?:always|never) \w",
)
#: After "we" these tell how things are, and not how they are done.
_OBSERVED = r"(?:seem|are|were|have|had|get|got|see|still|\w+[^e]ed)\b"
_CORRECTION = _any(
    rf"^(?:use|call|put|keep|write|we (?!{_OBSERVED})\w+)\b"
    r".*\b(?:not|instead of|rather than|never)\b",
    rf"^(?:{_DONT}|not to|stop|avoid) (?:us|add|writ|put|commit|edit|mock|import|run)\w* (?!the\b)",
    rf"^we (?:{_DONT} )?use\b",
    r"^[\w ]{3,40} (?:lives?|belongs?|go(?:es)?|(?:is|are) \w+) (?:in|under|with|by) .*, not \w",
)
_INSTRUCTION = _any(
    rf"^(?:use|avoid|prefer|keep|ask|{_DONT}|we (?!might|may|will|could|need|want))"
)
#: It points at something on the screen, or picks among what was offered.
_POINTS = _any(
    r"\b(?:do|use|like|change|touch|put|prefer|edit|keep) (?:that|this|it|those|them)\b",
    r"\bthe (?:first|second|third|last|other|old|new|former|latter)\b",
    r"\b(?:prefer|use) (?:option\b|approach\b|#?\d+\b(?![.\w -]*[a-z]s\b)|[a-d][.!]*$)",
)

#: How something behaves or has to be, as opposed to what was done about it.
_CONSTRAINT = _any(
    r"\b(?:must|cannot|can't|never|always|requires|silently|by default|defaults to)\b",
    r"\bonly (?:accepts|supports|works|allows|runs|reads|emits|returns|fires|exposes)\b",
    r"\w (?:does|do)(?: not|n't) \w|\b(?:lacks|expects)\b|\bonly (?:after|when|if|while)\b",
    r"\bcan (?:hang|race|block|leak|fail|deadlock|return|arrive|exceed|drop|lose|stall)\b",
    r"\b(?:fails|breaks|hangs|crashes|throws|times out) (?:when|if|unless|without|under|with)\b",
    r"\b(?:rejects|refuses|forbids|truncates|can only|is required|are required)\b",
)
#: It tells of one piece of work, or of a state that this work went on to change.
_NARRATIVE = _any(
    r"^(?:\w+ed|\w+ing|kept|built|made|ran|found|set|wrote|left|chose|need|needs|must|cannot)\b",
    r"\b(?:was|were|had|did|would|could|will|should|might|may|we|I|our|my|you|this|these)\b",
    r"\b(?:current(?:ly)?|now|already|existing|previous(?:ly)?|still|new|old|original|prior)\b",
    r"\b(?:said|says|asked|asks|wants?|wanted|requested|according to)\b",
    # The work itself is what it is about. "The issue tracker must..." is about something else.
    r"\bthe (?:PR|issue|task|plan|spec|fix|patch|review|user) (?:must|requires|does|can|only|is)",
    r"#\d|\b[0-9a-f]{7,40}\b|\b(?:failed|exited|error:)|/(?:Users|home|tmp)/",
    # It has no subject, or a second clause in the past tense.
    r"^(?:prevents|ensures|avoids|keeps|allows|shows)\b|(?:;| -) \w+ed \w",
)
_PROPER = regex(r"(?<=\s)[A-Z][A-Za-z]+|\b[A-Z]{2,}|--\w|\w[./]\w")


def _sentences(text: str) -> Iterator[str]:
    for line in own_words(text.replace("’", "'"), typed=True).split("\n"):
        for part in markdown.sentences(line):
            if 0 < len(sentence := " ".join(_BULLET.sub("", part).split())) <= _LONGEST:
                yield sentence


def _stands_alone(sentence: str, terms: int) -> bool:
    specific = len(similarity.analyse(sentence).terms) >= terms
    return specific and not (sentence.endswith(("?", ":")) or _TEMPORARY.search(sentence))


def _capital(sentence: str) -> str:
    first = sentence.partition(" ")[0]
    return sentence[0].upper() + sentence[1:] if first.replace("'", "").isalpha() else sentence


def asked(prompt: str) -> list[str]:
    """A user's lasting rules, preferences and corrections."""
    found = []
    typed, correcting = len(prompt) <= _TYPED_PROMPT, False
    for sentence in _sentences(prompt):
        sentence, corrects = _CORRECTING.subn("", _AFTERTHOUGHT.sub("", sentence))
        sentence, lasting = _LASTING.subn("", _POLITE.sub("", sentence))
        sentence, widened = _WIDENING.subn("", sentence)
        sentence = _POLITE.sub("", sentence)
        correcting = bool(corrects or correcting)
        rule = (
            _RULE.search(sentence)
            or (correcting and _CORRECTION.search(sentence))
            or (widened and _INSTRUCTION.search(sentence))
        )
        vague = _NEEDS_CONTEXT.search(sentence) or _POINTS.search(sentence)
        if (lasting or (typed and rule)) and not vague and _stands_alone(sentence, 1):
            found.append(_capital(re.sub(r"^not to ", "do not ", sentence)))
    return found[:_MOST]


def may_be_pasted(prompt: str) -> bool:
    """Whether its rules may be someone else's, so that only a person can make lessons of them."""
    own = own_words(prompt, typed=True).strip()
    paragraphs = len(re.findall(r"\n\s*\n", own)) + 1
    return len(own) > _SHORT_PROMPT or paragraphs > 2 or bool(_DOCUMENT.search(own))


def _is_constraint(text: str) -> bool:
    if not _CONSTRAINT.search(text) or _NARRATIVE.search(text) or _NEEDS_CONTEXT.search(text):
        return False
    names_something = similarity.entities(text) or len(_PROPER.findall(text)) > 1
    return bool(names_something) and _stands_alone(text, 5)


def constraints(text: str) -> list[str]:
    """What an account of some work says about how a named thing behaves or has to be."""
    found = []
    for sentence in _sentences(text):
        # "X needs Y; so I did Z": the first clause alone may be the lesson.
        for part in (sentence, _CLAUSE_END.split(sentence)[0]):
            if _is_constraint(part):
                found.append(part)
                break
    return found[:_MOST]


def learned(retrospective: RetrospectivePayload) -> list[str]:
    """Its author chose the learnings, so only the empty and the temporary ones are dropped."""
    chosen = (" ".join(each.split()) for each in coerce.strings(retrospective.get("learnings")))
    found = [each for each in chosen if _stands_alone(each, 2) and not _NO_LESSON.search(each)]
    return found + constraints("\n".join(coerce.strings(retrospective.get("challenges"))))
