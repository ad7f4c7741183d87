"""Record what a coding agent does, and hand it back to the next session.

The Python API is `trajectories.api`. Nothing is imported here, because every hook pays for it.
"""

__version__ = "0.2.0"
