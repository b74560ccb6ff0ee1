"""The headings under which `--help` and the reference list the commands."""

from collections.abc import Collection

_TOPICS = {
    "Everyday": ("demo", "ui", "mine", "rules", "predict", "explain", "evaluate", "export", "report"),
    "Tables": ("load", "link", "sql", "drop"),
    "Rules in production": ("schedule", "diff", "promote", "rollback", "import-rules", "try-rules", "publish", "prune"),
    "A server for a team": ("serve", "worker", "jobs", "wait", "cancel", "token", "snapshot"),
}


def by_topic(commands: Collection[str]) -> dict[str, list[str]]:
    """The everyday commands come first. A new method needs no entry above: it is one more analysis."""
    listed = {name for names in _TOPICS.values() for name in names}
    analyses = [name for name in commands if name not in listed]
    return {topic: list(names) for topic, names in _TOPICS.items()} | {"Rough-set analyses": analyses}
