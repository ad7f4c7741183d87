"""Taking off a sentence the words that belong to the conversation, and not to what it says."""

from __future__ import annotations

from trajectories.patterns import regex
from trajectories.story.prose.actions import is_action

#: Openings that say nothing once the conversation is gone.
_FILLER = regex(
    r"""(?ix)(?:
      (?:ah|aha|oh|ha|hm+|ok(?:ay)?|yes|yeah|yep|right|good|great|perfect|excellent|done|exactly
        |wait|agreed|sure|interesting|fixed|confirmed|correct|clear|actually|understood|sorry
        |note|got\ it|makes\ sense|found\ (?:it|the\ \w+)|my\ (?:mistake|bad)|that's\ it|summary
        |(?:good|great|nice|fair|excellent|valid)\ \w+|you're\ (?:\w+\ )?right|`?[0-9a-f]{7,8}`?
        |(?:now\ )?i\ (?:can\ )?(?:now\ )?(?:see|found|understand)
          (?:\ it|\ the(?:\ \w+){1,2})?(?:\ now)?
        |the\ \w+\ is\ (?:clear|simple|straightforward)|files?(?=:)
        |severity:\ \w+|(?-i:[A-Z])-?\d{1,2}(?:\ \(\w+\)|\ \#\d+)?
        |change(?=:)|critical|minor|major|important
        |(?:comment|issue|finding|thread|item|phase|step|task|fix|bug|conflict|change)\ \#?\d+\w?
          (?:\ \([^()]{1,40}\))?|all\ (?:done|good|green|clean)|after(?:\ the\ fix)?(?=:)
        |(?:the\ )?(?:user's\ )?key\ (?:insight|change|point)|based\ on\ [\w ]{3,30}
        |the\ fix\ has\ been\ applied|overall|result(?=:)|now(?=:)|so(?=:)|remediation
        |no\ problem|of\ course|nice
      )(?:[,.!:]+|\ ?[—–]|\ --?)(?:\ +|$)
      |(?-i:feat|fix|chore|docs|test|refactor|perf|ci|build)(?:\([^)]{1,30}\))?!?:\s
      |(?:but|and|also|so),?\ (?!that\b)|\[x\]\s
    )+"""
)
#: What an agent says before it acts. The rest reads like a line of a commit message.
_INTENT = regex(
    r"(?i)(?:now,? )?(?:let me|let's|i (?:also |just )?need to|i'll)"
    r"(?: (?:also|just|now|go ahead and))* "
)
#: A description does not speak of its author.
_AUTHOR = regex(
    r"I(?:'ve| have)? (?:also |now |just |successfully )*(?=[a-z]+ed |made |rewrote )(?!.* I )"
)
_FILE_LABEL = regex(
    r"(?:Files?: |In )?`?[\w./…-]+\.[a-z]{1,6}`?(?: \([^()]{1,30}\))?(?::| [—–-]{1,2}) (?=[A-Z`])"
)
_NO_OBJECT = regex(r"\w+ (?:to|in|with|from|for|on|into) |Now |Kept |\w+s ")
_POINTS_BELOW = regex(
    r",? (?:(?:with|in|using) the following(?: \w+){0,3}|as follows|like (?:this|so)):$"
)
_OPTION_NAME = regex(
    r"(?i) \((?:(?:option|approach|recommended)(?: \w)?|#\d"
    r"|\w+ (?:impact|priority|severity)[\w, ]*)\)"
)
#: A remark on what the agent does next, at the end of a sentence that says something.
_NEXT_STEP = regex(r"(?: [—–-]+|[,;]) (?:so |and |but )?let me .*")


def trimmed(written: str) -> tuple[str, set[str]]:
    """What is left of a sentence, and cues for the kinds of opening that were taken off."""
    filler = _FILLER.match(written)
    text, kinds = written[filler.end() :] if filler else written, set()
    if filler and filler[0].lower().rstrip(", ").endswith(("but", "and", "so")):
        kinds.add("goes on")
    for kind, pattern in (("intent", _INTENT), ("author", _AUTHOR), ("file label", _FILE_LABEL)):
        if (lead := pattern.match(text)) and is_action(rest := text[lead.end() :]):
            # A few words may need their file to say what they are about.
            needs_file = kind == "file label" and (rest.count(" ") < 7 or _NO_OBJECT.match(rest))
            text = text if needs_file else rest
            kinds.add(kind)
    first = text.partition(" ")[0]
    if text != written and first.replace("'", "").replace("-", "").isalpha() and first.islower():
        text = text[0].upper() + text[1:]
    if "let me" in text:
        text = _NEXT_STEP.sub(".", text)
    if text.endswith(":"):
        text = _POINTS_BELOW.sub(":", text)
    if "(" in text:
        text = _OPTION_NAME.sub("", text)
    return text, kinds
