"""Reading decisions and dead ends from what was written in a session, with no model.

`texts` collects replies, plans, commit messages and pull request descriptions. `quotes` cuts them
into runs of sentences that make sense alone, and `cues` says what kind of wording each has.
`reader` scores them by `weights`, keeps one for each matter, and asks `reversals` which stand.
"""

from trajectories.story.prose.matters import same_matter
from trajectories.story.prose.reader import Finding, read
from trajectories.story.prose.texts import reads

__all__ = ["Finding", "read", "reads", "same_matter"]
