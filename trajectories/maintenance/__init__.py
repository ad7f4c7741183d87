"""Looking after an installation and its record."""
