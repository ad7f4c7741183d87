"""What kind of title a text makes: a chore, a remark, a piece of code."""

from __future__ import annotations

from trajectories.patterns import regex
from trajectories.story.prose.matters import terms_of
from trajectories.story.titles.verbs import CHANGING, STUDYING

TYPE_PREFIX = regex(r"^[a-z]+(?:\([^()]*\))?!?: |^\[[^\]]*\] ")
_CHORE = regex(
    r"""(?ix) (?: merged?\ (?:branch|main|master|origin|remote|pull|pr|\S+\ into) | rebased?
    | update\ \S+/\S+\.\w+$ | wip | fixup! | squash!
    | bump(?:ed)?\ (?:the\ )?(?:version|to) | release\ v?\d[\d.]*
    | regenerated? | (?:re)?format(?:ted|ting)?$ | clean\ ?up$ | (?:run|ran)\ \S+$
    | (?P<fixes>address|appl|fix|resolv|handl|implement)\w*\ (?:[\w#'-]+\ ){0,4}
      (?:comments?|feedback|findings?|nits?|conflicts?|suggestions?|typos?|formatting|lint\w*
        |review)(?:\ (?:errors?|issues?|warnings?))?(?=$|\ (?:on|from|in|for)\b|[,.:])
    | (?:mark|update)\w*\ (?:the\ )?(?:plan|changelog|lock\ ?file)
    | (?:switch\ (?:back\ )?to|check\ ?out|create\ a\ (?:new|fresh|feature))\b.*\bbranch
    | (?:commit|push)(?:\ (?:and|it|this|the\ changes)|$)
    | (?:open|create)\ (?:a\ )?(?:draft\ )?pr )(?!\w)"""
)
_FILLER = terms_of(
    """make implement implementation create update summary plan look pass line like think review
    comment branch commit complete done feat chore step phase task case function main src result
    following everything read good found address feedback detail key test thing sure something
    properly correctly successfully understand here based two three four both minor"""
)
_OPENINGS = {
    "side work": regex(r"(?i)(?:docs|tests?|chore|style|ci)\b[(:]"),
    "numbered step": regex(r"(?i)\W*(?:phase|step|part|task) \d"),
    "of the chat": regex(
        r"(?i).*\b(?:(?:suggestion|option|item|point|finding|comment)s? #?\d+\b|p[0-4]\b|your\b"
        r"|(?:was|were|we|I) just\b)"
    ),
    "step": regex(r"(?i)(?:revert|further|more|also|and)\b"),
    "article": regex(r"(?:The|An?|All|Each|Every|No) "),
    "condition": regex(r"(?:When|If|After|Before|Since|For|In|With|But|Or|So|Maybe|Just)\b"),
    "question": regex(r"(?:How|What|Why|Where|Which|Is|Are|Do|Does|Can|Should|Would)\b|.*\?"),
}
_WORDS = {
    "points back": "this that these those it them both here above following there they same",
    "personal": "i i'm i'd i've i'll me my we we're our us you your let's",
    "status": "pass passes passing passed complete completed done successfully ready works working "
    "everything clean resolved",
    "hedged": "should could would might maybe probably seems think",
    "states": "is are was were has have",
    "now": "now",
    "contrast": "instead not only without longer",
    "when": "when after before during if",
    "and": "and then",
    "tests": "test tests",
    "upkeep": "comment comments import imports unused lint linter todo variable helper constant",
    "code words": "function method field struct parameter call calls line lines file",
}
_CUE_OF_WORD = {word: cue for cue, words in _WORDS.items() for word in words.split()}
_CODE_NAME = regex(r"\w\(|[a-z][A-Z]|\w_\w")
#: Later work makes it wrong.
_COUNT = regex(r" (?:\d+|two|three|four|both)(?: [a-z]|-\d)")
_PATH = regex(r"\w\.[a-z]{1,4}\b|\w/\w+/")
_SYMBOLS = regex(r"""[=<>{}\[\]|*%$@→]|\(\S*[,.]| \+ |https?:|\b(?=[a-f]*\d)[\da-f]{7,}\b""")


def terms(text: str) -> frozenset[str]:
    """Its terms, less those that any report of work has."""
    return terms_of(text) - _FILLER


def is_chore(title: str) -> bool:
    """Whether it names upkeep that says nothing about the work, such as a merge."""
    subject = TYPE_PREFIX.sub("", title[:1].lower() + title[1:])
    chore = _CHORE.match(subject)
    return bool(chore and (not chore["fixes"] or len(terms(subject[chore.end() :])) < 2))


def first_word(title: str) -> str:
    return TYPE_PREFIX.sub("", title).partition(" ")[0].rstrip(":").lower()


def excess_length(title: str) -> float:
    return max(len(title) - 70, 0) / 30


def form_of(title: str) -> dict[str, float]:
    """The cues of its wording."""
    words, verb = title.lower().split(), first_word(title)
    cues = {_CUE_OF_WORD[word]: 1.0 for word in words if word in _CUE_OF_WORD}
    cues.update((cue, 1) for cue, pattern in _OPENINGS.items() if pattern.match(title))
    found = {
        "changing verb": verb in CHANGING,
        "studying verb": verb in STUDYING,
        "fix": verb == "fix",
        "update": verb in ("update", "change", "modify", "improve"),
        "type prefix": bool(TYPE_PREFIX.match(title)),
        "code names": min(len(_CODE_NAME.findall(title)), 3) / 2,
        "path": bool(_PATH.search(title)),
        "symbols": bool(_SYMBOLS.search(title)),
        "punctuation": min(sum(map(title.count, ',("')), 3) / 2,
        "count": bool(_COUNT.search(title)),
        "chore": is_chore(title),
        "short": max(5 - len(words), 0) / 2,
        "long": excess_length(title),
    }
    return cues | {cue: value for cue, value in found.items() if value}
