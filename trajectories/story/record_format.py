"""What the writer and the reader of `trail`'s JSON format must agree on."""

from trajectories.patterns import regex

TRAJECTORY_ID = regex(r"traj_[a-z0-9_]{1,100}")
SIGNIFICANCES = ("low", "medium", "high", "critical")

#: What the format has no field for: in an event's `raw`, which `trail` keeps, and at the top.
EVENT_KEY = "_event"
STORY_KEY = "_story"
#: The source of events that `trail` wrote, and the name in `Trajectory.extra` of its own fields.
TRAIL = "trail"

#: In a decision's `raw`: `trail` wrote one text twice, as question and choice, and we keep one.
DOUBLED = "doubled"

#: Used where the format requires text that nobody gave. A tag then names the field.
NOT_GIVEN = "(not given)"
NOT_GIVEN_TAG = "not-given:"
#: `trail` writes this when nobody gives an approach.
STOCK_APPROACH = "Standard approach"

#: In an ATIF document's `extra`: the whole record, and in a result's the id of its event.
ATIF_RECORD_KEY = "trajectory_record"
ATIF_EVENT_KEY = "event_id"
