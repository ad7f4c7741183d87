"""Commands that are no part of the work, since they only look or wait."""

from __future__ import annotations

import re

from trajectories.patterns import regex

_LOOKS = regex(
    r"(?:sleep|echo|which|env|printenv|pwd|ps|lsof|netstat|ss|curl|ping|df|du|cd|date|diff|jq)\b"
    r"|\S+ (?:\S+ )?(?:ps|logs?|status|list|ls|show|info|inspect|freeze|-*version)(?: |$)"
    r"|git (?:-[Cc] \S+ |--[\w-]+ )*(?:status|log|show|diff|blame|fetch|remote|reflog|describe"
    r"|merge-base|(?:rev|ls|cat)-\w+|(?:branch|tag)(?: -[alrv]+| --(?:show|sort|list)\S*)*$)"
    r"|gh \w+ (?:view|checks|diff|watch)\b|gh api(?!.* (?:-[XfF]|--method|--field|--input)\b)"
)


def only_looks(signature: str) -> bool:
    return all(map(_LOOKS.match, re.split(r" && |; | \|\| ", signature)))
