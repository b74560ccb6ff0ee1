"""Text in a narrow terminal."""

from service.cli.page import Page


def test_names_and_outcomes_are_not_split(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    page, name = Page(), "longterm-disability-assistance"
    page.paragraph("Of these rows, 0.76% have fraudulent = yes")
    page.wrapped_table("", ["rows", "so far: rows"], [("1.", ["IF a = 1", f"AND {name} = no"], ["4", "7%"])])
    lines = capsys.readouterr().out.splitlines()
    assert lines[1] == "fraudulent = yes" and any(name in line for line in lines)
