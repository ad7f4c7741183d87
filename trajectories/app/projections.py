"""The tables that every store derives from its log, in the order that they are refreshed."""

from trajectories.lessons.steps import LESSONS
from trajectories.store.core import CORE
from trajectories.team.projection import TEAM

PROJECTIONS = (CORE, TEAM, LESSONS)
