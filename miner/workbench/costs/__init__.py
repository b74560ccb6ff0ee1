"""Decisions when mistakes cost different amounts."""
