"""Writes the reference of commands and of views from their declarations: `python -m docs.generate`."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

import click

from miner.options import CutOptions, MineOptions
from miner.options.base import TableOptions, ValueOptions
from miner.options.fuzzy import ModelOptions
from service.cli import app
from service.cli.parameters import parameters
from service.cli.topics import by_topic
from service.files.options import FileOptions
from service.options import JobRequest
from service.verbs.methods import SCHEDULING

FOLDER = Path(__file__).parent / "reference"
VIEWS = tomllib.loads((Path(__file__).parents[1] / "service/store/views.toml").read_text(encoding="utf-8"))

_COMMANDS_HEAD = """\
<!-- Written by `python -m docs.generate`, from the declared options. -->
# Commands and options

`roughmine COMMAND --help` prints the same texts. Each option is described once here, where it first occurs.
[Results](results.md) says what the commands give back, and [the glossary](glossary.md) explains the terms.
"""
_VIEWS_HEAD = """\
<!-- Written by `python -m docs.generate`, from service/store/views.toml. -->
# SQL views

What roughmine finds is in the schema `mining`, and your tables are in `main`. Query them with `roughmine sql`, or with
any DuckDB client from 1.5 on while no command or server has the file open. In a file named `mining.duckdb`, other
clients must write `mining.mining.rules`. The views are stable, but the tables behind them, whose names start with `_`,
may change between releases. [The glossary](glossary.md) explains the terms.

The views of runs have a `run_id`, and those of analyses an `analysis_id`. Ids rise in the order in which jobs were
accepted, and may have gaps. This writes the query for exactly the rows that a rule matches:

```sql
SELECT format('FROM "{}" WHERE {} AND {}', table_name, row_filter, predicate) AS query
FROM mining.rules JOIN mining.runs USING (run_id) WHERE run_id = 1 AND rule_id = 2
```

A `row_id` is DuckDB's `rowid` in your table. It follows its row into a snapshot, and is null while the table has been
replaced with other rows or another order. If another program changes the table, run the analysis again. For a view, or
a table with its own column `rowid`, it is the row's position from 0.
"""

# Many commands take these whole, so each has a heading of its own.
_GROUPS = {
    "Value options": ValueOptions,
    "File options": FileOptions,
    "Job options": JobRequest,
    "Table options": TableOptions,
    "Cut options": CutOptions,
    "Rule options": MineOptions,
    "Fuzzy model options": ModelOptions,
}
_PLACEHOLDERS = {"integer": "N", "float": "X"}


def _name(parameter: click.Parameter) -> str:
    return parameter.human_readable_name if isinstance(parameter, click.Argument) else parameter.opts[0]


def _entry(parameter: click.Parameter) -> str:
    """One item of a list: how the option is written, its help, and its default."""
    written, default = "/".join([_name(parameter), *parameter.secondary_opts]), parameter.default
    if isinstance(parameter, click.Option) and not parameter.is_flag:
        choices = "|".join(getattr(parameter.type, "choices", ()))
        written += f" {choices or parameter.metavar or _PLACEHOLDERS.get(parameter.type.name, 'TEXT')}"
    if parameter.secondary_opts and default is True:
        note = " On by default."
    elif type(default) in (str, int, float):
        note = f" Default: `{default}`."
    else:
        note = " Required." if parameter.required and isinstance(parameter, click.Option) else ""
    return f"- `{written}`: {getattr(parameter, 'help', '')}{note}"


def _link(title: str) -> str:
    return f"[{title.lower()}](#{title.lower().replace(' ', '-')})"


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


class _Reference:
    """Remembers under which heading each option was described."""

    def __init__(self) -> None:
        self.described: dict[str, str] = {}
        self.groups: dict[str, set[str]] = {}

    def section(self, title: str, about: str, options: list[click.Parameter]) -> str:
        """Describe the options that are new, and say where the others are."""
        names = set(map(_name, options))
        whole = {title: held for title, held in self.groups.items() if held <= names}
        new, elsewhere = [], dict[str, list[str]]()
        for each in options:
            if (place := self.described.get(_entry(each))) is None:
                new.append(_entry(each))
            elif place not in whole:
                elsewhere.setdefault(place, []).append(f"`{_name(each)}`")
        self.described |= dict.fromkeys(new, title)
        widest = [_link(title) for title, held in whole.items() if not any(held < other for other in whole.values())]
        taken = [f"the {_listed(widest)}"] if widest else []
        taken += [f"{', '.join(flags)} as in {_link(place)}" for place, flags in elsewhere.items()]
        if taken:
            about += f" {'It takes' if about else 'These include'} {'; '.join(taken)}."
        return _joined(f"### {title}", about.strip(), "\n".join(new))


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _own_options(command: click.Command) -> list[click.Parameter]:
    options = command.get_params(click.Context(command))
    return [each for each in options if each not in app.params and "--help" not in each.opts]


def _commands() -> Iterator[str]:
    reference = _Reference()
    yield _COMMANDS_HEAD
    yield "## Shared options\n"
    yield reference.section("roughmine", "The first three may also stand after the command's name.", app.params)
    for title, declared in _GROUPS.items():
        options = [*parameters(declared)]
        yield reference.section(title, "", options)
        reference.groups[title] = set(map(_name, options))
    # These differ only in their method, so one sentence lists them.
    alike = [verb.name for verb in SCHEDULING.values() if verb.name != "schedule add"]
    for topic, names in by_topic(app.commands).items():
        yield f"## {topic}\n"
        for name in names:
            group = app.commands[name]
            for word, command in getattr(group, "commands", {"": group}).items():
                if (whole_name := f"{name} {word}".strip()) not in alike:
                    yield reference.section(whole_name, command.help or "", _own_options(command))
    yield _joined(
        "### Scheduling an analysis",
        f"{_listed([f'`{name}`' for name in alike])} take the options of their method, "
        "and those of `schedule add` that do not concern a run's rules.",
    )


def _views() -> Iterator[str]:
    yield _VIEWS_HEAD
    for topic, views in VIEWS.items():
        yield f"## {topic}\n"
        for name, view in views.items():
            like = f"It has the columns of {_link(view['like'])}." if "like" in view else ""
            columns = [
                f"- {', '.join(f'`{column}`' for column in key.split())}: {meaning}"
                for key, meaning in view.items()
                if key not in ("about", "like")
            ]
            yield _joined(f"### {name}", f"{view.get('about', '')} {like}".strip(), "\n".join(columns))


def pages() -> dict[Path, str]:
    return {FOLDER / "commands.md": "\n".join(_commands()), FOLDER / "views.md": "\n".join(_views())}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
