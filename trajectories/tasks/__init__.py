"""What people and agents do to trajectories on purpose, and how they name one."""
