"""Asking git, and reading its logs and patches."""
