"""All text for agents: the brief, hints, mail and reminders."""
