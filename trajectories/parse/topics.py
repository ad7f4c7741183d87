"""What a person's prompt is about, and the title that this makes."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trajectories.parse.markdown import sentences, unmarked, without_code
from trajectories.patterns import regex
from trajectories.text import clip, one_line

TITLE_LENGTH = 72
#: Only this much of the start of a prompt, or the end of a reply, is looked at.
SCAN_LIMIT = 6000
_ELEMENT = regex(r"<([a-z]+[_-][\w-]+)[^<>]*>.*?(?:</\1>|\Z)", re.DOTALL)
_ATTACHMENT = regex(r"\[(?:Image|Pasted text|private|REDACTED)[^\]\n]{0,200}\]:?")
_COMMAND_NAME = regex(r"<command-name>\s*/?([^<\s]+)")
_COMMAND_ARGS = regex(r"<command-args>(.*?)</command-args>", re.DOTALL)
_SLASH = regex(r"/([a-z][\w:-]*)(?:\s+|$)")
_HOUSEKEEPING = regex(
    "clear|compact|model|exit|quit|help|login|logout|status|cost|config|resume|context|usage"
    "|permissions|mcp|hooks|doctor|memory|effort|plugin|agents|rename|fast|theme|export|ide"
    "|trajectory:.*"
)
_PLAN = regex(r"(?i)\s*(?:please )?(?:implement|execute|follow) (?:the following|this) plan:?")
_OPENING = regex(
    r"""(?ix) (?:
      (?:hi|hey|hello|yo|good\ (?:morning|afternoon|evening))(?:\ (?:there|claude|codex|gemini))?
    | ok(?:ay)?|alright|so|now|please|pls|also|and|then|thanks|thank\ you|actually|hm+|yes|yeah|yep
    | (?:great|cool|nice|perfect|good|well|right|next|no|claude|sure)(?=[,.!])
    | (?:can|could|would|will)\ (?:you|we)|i(?:'d|\ would)\ like(?:\ you)?\ to|let'?s|let\ us
    | (?:i|we)\ (?:want|need)(?:\ you)?\ to|help\ me(?:\ to)?|go\ ahead\ and|your\ task\ is\ to
    | (?:plan|task|goal|request)(?=:) | \(\w+\)
    )(?:[\s,.!:—]+|$)"""
)
_PASTED = regex(
    r"""(?x) \s{4} | \t | [$>❯|+@]\s | [{}\[\]<] | [-=_*]{3} | Traceback | \s*(?:at|File)\ \S*[/(.]
    | (?:[\w.]*(?:Error|Exception)|ERROR|WARN\w*|INFO|DEBUG|FAIL\w*|E|npm\ ERR)\b[:\s!]
    | \d{2,4}[-:/]\d\d | (?:error|warning|panic|fatal)(?:\[\w+\])?: | \S+:\d+: | https?://\S+$"""
)
_HEADING_ALONE = regex(
    r"(?i)(?:context|summary|overview|background|plan|task|goal|problem|instructions?|description)"
    r":?|you are .*"
)
_GITHUB_LINK = regex(r"https?://github\.com/[\w.-]+/([\w.-]+)/(?:pull|issues)/(\d+)\S*")
_CLAUSE_END = regex(r"[,;:] | [-–—] | \(| (?:so that|so|because|which|and then|but) ")
_FILLER = {
    *("y", "n", "yes", "yep", "yeah", "yup", "no", "nope", "ok", "okay", "sure", "fine", "good"),
    *("great", "cool", "nice", "perfect", "thank", "thanks", "you", "please", "pls", "go", "ahead"),
    *("on", "do", "it", "that", "this", "them", "these", "those", "all", "both", "continue"),
    *("proceed", "resume", "keep", "going", "try", "again", "retry", "sound", "sounds", "look"),
    *("looks", "lgtm", "to", "me", "the", "a", "an", "and", "then", "now", "lets", "let's", "with"),
    *("option", "first", "second", "third", "last", "one", "b", "c", "d", "e", "hi", "hello"),
    *("hey", "there", "done", "next", "stop", "wait", "commit", "push", "ship", "approve"),
    *("approved", "did", "does", "work", "works", "not", "yet", "alright", "awesome", "much"),
    *("very", "hows", "how's", "doing", "today", "right", "correct", "exactly", "agree", "agreed"),
    *("i", "is", "thats", "that's", "for", "too", "so", "just", "can", "we", "use", "pick"),
    *("makes", "sense", "what", "why", "how", "carry", "changes", "from", "where", "left", "off"),
    *("claude", "morning", "are", "up", "of"),
}
_NOISE = regex(r"\d|hm+")
_UNSPACED = regex(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


def _request(prompt: str) -> str:
    """What the person wrote, without what the client wrapped around it."""
    text = prompt[:SCAN_LIMIT].strip()
    name = ""
    # Each plain test saves a process that starts cold from compiling a pattern.
    if "<" in text and (wrapped := _COMMAND_NAME.search(text)):
        arguments = _COMMAND_ARGS.search(text)
        name, text = wrapped[1], arguments[1] if arguments else ""
    elif text.startswith("/") and (slash := _SLASH.match(text)):
        name, text = slash[1], text[slash.end() :]
    if name and _HOUSEKEEPING.fullmatch(name):
        return ""
    if name and len(text.split()) < 4:
        return f"{re.sub('[-_]', ' ', name.rpartition(':')[2])} {text}"
    if plan := _PLAN.match(text):
        text = text[plan.end() :]
    text = without_code(text)
    text = _ELEMENT.sub("", text) if "<" in text else text
    return _ATTACHMENT.sub("", text) if "[" in text else text


def _says_something(text: str) -> bool:
    if not text.isascii() and len(_UNSPACED.findall(text)) >= 6:
        return True
    words = re.findall(r"\w[\w'./-]*\w|\w", text.lower().replace("’", "'"))
    meaningful = [word for word in words if not (word in _FILLER or _NOISE.fullmatch(word))]
    return len(meaningful) >= 2 or (len(meaningful) == 1 and len(words) >= 6)


def _without_opening(sentence: str) -> str:
    position, asked = 0, False
    while opening := _OPENING.match(sentence, position):
        position = opening.end()
        asked = asked or opening[0].lower().startswith(("can", "could", "would", "will"))
    sentence = sentence[position:].rstrip(" .!:,。?" if asked else " .!:,。")
    return re.sub(r"(?i),? (?:please|pls|thanks|for me)$", "", sentence)


def typed_sentences(prompt: str) -> Iterator[str]:
    """Those that say something and were not pasted, without their greetings."""
    for line in _request(prompt).splitlines():
        for sentence in [] if _PASTED.match(line) else sentences(unmarked(line)):
            sentence = _without_opening(" ".join(sentence.split()))
            if _says_something(sentence) and not _HEADING_ALONE.fullmatch(sentence):
                yield sentence


def topic_of(prompt: str) -> str:
    """Its first sentence that says something, or nothing."""
    if sentence := next(typed_sentences(prompt), ""):
        return sentence
    # With nothing but a paste, its error says most.
    pasted = [line.strip() for line in _request(prompt).splitlines() if _PASTED.match(line)]
    errors = [
        line for line in pasted if re.search(r"(?i)(?:error|exception|panic|fatal)\S*:", line)
    ]
    return next(iter(errors + [line for line in pasted if _says_something(line)]), "")


def shortened(sentence: str, limit: int = TITLE_LENGTH) -> str:
    """Without folders and then without its last clauses. An ellipsis marks a cut inside one."""
    if len(sentence) > limit:
        sentence = re.sub(r"(?<!\S)[\w.~-]*+/(?:[\w.-]++/)*+(?=[\w-]+\.\w)", "", sentence)
    if len(sentence) <= limit:
        return sentence
    if breaks := [found.start() for found in _CLAUSE_END.finditer(sentence, 30, limit + 2)]:
        return sentence[: breaks[-1]]
    space = sentence.rfind(" ", 30, limit)
    return f"{sentence[:space]}…" if space > 0 else clip(sentence, limit)


def capitalized(title: str) -> str:
    """Unless it starts with a name from code."""
    first, _, rest = title.partition(" ")
    is_word = first.replace("'", "").rstrip(",").isalpha() and not re.match(r"--?\w", rest)
    return title[0].upper() + title[1:] if is_word and first.islower() else title


def title_from(prompt: str, limit: int = TITLE_LENGTH) -> str:
    title = topic_of(prompt) or one_line(unmarked(_request(prompt)))
    title = _GITHUB_LINK.sub(r"\1#\2", title)
    return capitalized(shortened(re.sub(r"(?<!\S)@(?=[\w/-]+\.\w)", "", title), limit))
