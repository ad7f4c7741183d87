"""Reading decisions, dead ends and reports from what was written in a session, with no model.

`texts` collects replies, plans, commit messages and pull request descriptions. `statements` cuts
them into sentences, `quotes` joins those that make sense together, and `session` gives each its
features: `cues` for its wording, `circumstances`, `echoes` and `edits` for what surrounds it.
`scoring` applies `weights`. `reader` keeps one decision for each matter and asks `reversals` which
stand. `reports` offers the quotes for an outcome.
"""

from trajectories.story.prose.matters import likeness, same_matter, share_a_sentence
from trajectories.story.prose.reader import Finding, read
from trajectories.story.prose.texts import reads

__all__ = ["Finding", "likeness", "read", "reads", "same_matter", "share_a_sentence"]
