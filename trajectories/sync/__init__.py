"""Exchanging the log with a PostgreSQL database."""
