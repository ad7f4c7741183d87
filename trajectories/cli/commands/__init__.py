"""Importing a module here declares its commands. Each imports what it needs only when it runs."""
