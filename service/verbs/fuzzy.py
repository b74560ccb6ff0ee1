"""The fuzzy-rough methods."""

from service.verbs.base import Method, Verb

DECLARED: list[Method | Verb] = []
