"""The web viewer and the JSON API."""
