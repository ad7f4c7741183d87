"""What people and agents do to trajectories on purpose."""
