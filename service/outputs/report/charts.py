"""The report's charts, as Plotly figures. The browser only draws them. Their colours suit a light or a dark page."""

import textwrap
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from miner.cuts.distributions import class_densities
from miner.kernels import Array
from miner.values import MOMENTS
from service.outputs.report.counts import Spread

Figure = dict[str, Any]

PALETTE = ("#3b7be8", "#e8710a", "#1a9e77", "#c2418f", "#7a5bd6", "#12a4c4", "#b99400", "#d93a3a", "#6b8e23", "#8c5a3c")
GREY = "#9aa5b4"
RISK = PALETTE[1]
_INK, _TIP, _GRID, _CLEAR = "#74839b", "#1c2738", "#8896ab33", "#00000000"
_UNITS = {"days": 86_400, "h": 3600, "min": 60, "s": 1}
_MOST_LABELS = 6
_MOST_WHISKERS = 25
_LABEL_LINES = 3


@dataclass(frozen=True)
class Group:
    """Classes that are drawn as one: a large class alone, or all the small ones."""

    name: str
    colour: str
    labels: list[int]


@dataclass(frozen=True, order=True)
class Cut:
    """`above` says that a value on the cut belongs with those above it."""

    at: float
    text: str
    in_rule: bool
    above: bool = True


def class_groups(names: Sequence[str], rows: Sequence[int], positive: int | None) -> list[Group]:
    """A colour for each of the largest classes. A positive class is the second of two, so it gets `RISK`."""
    order = sorted(range(len(names)), key=lambda label: (label == positive, -rows[label]))
    groups = [Group(names[label], colour, [label]) for label, colour in zip(order, PALETTE, strict=False)]
    rest = order[len(PALETTE) :]
    name = names[rest[0]] if len(rest) == 1 else f"{len(rest):,} other classes"
    return [*groups, Group(name, GREY, rest)] if rest else groups


def gains(curve: Sequence[tuple[float, float]], base_rate: float, marked: tuple[float, float]) -> Figure:
    """`curve` has shares of the rows, riskiest first, each with the share of all cases that it holds."""
    x, y = zip((0.0, 0.0), *curve, strict=True)
    guide = {"mode": "lines", "hoverinfo": "skip"}
    traces: list[Figure] = [
        {**guide, "x": [0, base_rate, 1], "y": [0, 1, 1], "line": {"color": GREY, "width": 1, "dash": "dot"}},
        {**guide, "x": [0, 1], "y": [0, 1], "line": {"color": _INK, "width": 1.5, "dash": "dash"}},
        {
            "mode": "lines",
            "x": x,
            "y": y,
            "line": {"color": RISK, "width": 3},
            "fill": "tonexty",
            "fillcolor": f"{RISK}1f",
            "hovertext": [f"The riskiest {a:.0%} of rows hold {b:.0%} of the cases" for a, b in zip(x, y, strict=True)],
        },
        {**guide, "mode": "markers", "x": marked[:1], "y": marked[1:], "marker": {"color": RISK, "size": 11}},
    ]
    text = f'<span style="color:{RISK}">●</span> {marked[0]:.0%} of rows, {marked[1]:.0%} of cases'
    note = {"x": 1, "y": 0.03, "text": text, "xanchor": "right", "yanchor": "bottom", "showarrow": False}
    x_axis, y_axis = _share_axis("Share of rows, riskiest first", 1.02), _share_axis("Share of cases found", 1.02)
    return _figure(traces, x_axis, y_axis, height=290, annotations=[note])


def calibration(bands: Sequence[dict[str, float]]) -> Figure:
    most = 1.06 * max(max(band["predicted"], band["high"]) for band in bands)
    ideal: Figure = {"mode": "lines", "x": [0, most], "y": [0, most], "hoverinfo": "skip"}
    points: Figure = {
        "mode": "markers",
        "x": [band["predicted"] for band in bands],
        "y": [band["observed"] for band in bands],
        "marker": {"color": RISK, "size": 9},
        "error_y": {
            "array": [band["high"] - band["observed"] for band in bands],
            "arrayminus": [band["observed"] - band["low"] for band in bands],
            **{"color": f"{RISK}88", "width": 0, "thickness": 2},
        },
        "hovertext": ["{share:.0%} of rows: {predicted:.1%} predicted, {observed:.1%} seen".format(**b) for b in bands],
        "cliponaxis": False,
    }
    traces = [ideal | {"line": {"color": _INK, "width": 1.5, "dash": "dash"}}, points]
    return _figure(traces, _share_axis("Predicted rate", most), _share_axis("Observed rate", most), height=290)


def predicted_against_seen(bands: Sequence[Sequence[float]], shown: Callable[[float], str]) -> Figure:
    """Each band has its share of the rows, its mean prediction and its observed mean."""
    _, x, y = zip(*bands, strict=True)
    ends = [min(*x, *y), max(*x, *y)]
    tips = [
        f"{share:.0%} of rows: {shown(predicted)} predicted, {shown(seen)} seen" for share, predicted, seen in bands
    ]
    traces: list[Figure] = [
        {"mode": "lines", "x": ends, "y": ends, "hoverinfo": "skip", "line": {"color": _INK, "dash": "dash"}},
        {"mode": "markers", "x": x, "y": y, "marker": {"color": RISK, "size": 9}, "hovertext": tips},
    ]
    return _figure(traces, _number_axis("Predicted"), _number_axis("Observed"), height=290)


def ramp(n: int) -> list[str]:
    """Colours from the riskiest of so many groups to the safest."""
    stops, places = np.array([[217, 58, 58], [232, 150, 10], [26, 158, 119], [59, 103, 232]]), np.linspace(0, 3, n)
    channels = np.array([np.interp(places, range(len(stops)), channel) for channel in stops.T]).T
    return [f"#{bytes(colour).hex()}" for colour in channels.round().astype(int).tolist()]


def survival(lines: Sequence[tuple[str, Sequence[float], Sequence[float]]], time: str) -> Figure:
    """Each line has a name, its times, and the share without the event from each on."""
    traces = [
        {
            "mode": "lines",
            "x": times,
            "y": shares,
            "line": {"color": colour, "width": 2, "shape": "hv"},
            "hovertemplate": f"{name}: %{{y:.1%}} at %{{x}}<extra></extra>",
        }
        for (name, times, shares), colour in zip(lines, ramp(len(lines)), strict=True)
    ]
    x = _number_axis(_text(time)) | {"rangemode": "tozero"}
    return _figure(traces, x, _share_axis("Share without the event", 1.02), height=380)


def _number_axis(title: str) -> Figure:
    return {"title": {"text": title, "standoff": 10}, "nticks": 7, "showgrid": True}


def _share_axis(title: str, most: float) -> Figure:
    named = {"text": title, "standoff": 10}
    return {"title": named, "range": [0, most], "tickformat": ".2~%", "nticks": 7, "showgrid": True}


def strength_against_accuracy(rules: Sequence[dict[str, Any]]) -> Figure:
    few = len(rules) <= _MOST_WHISKERS
    traces = []
    for colour in dict.fromkeys(rule["colour"] for rule in rules):
        own = [rule for rule in rules if rule["colour"] == colour]
        whiskers = {
            "array": [rule["accuracy_high"] - rule["accuracy"] for rule in own],
            "arrayminus": [rule["accuracy"] - rule["accuracy_low"] for rule in own],
        }
        fills = [colour if rule["decides"] else _CLEAR for rule in own]
        marker = {"color": fills, "line": {"color": colour, "width": 1.5}, "size": 17 if few else 8}
        traces.append(
            {
                "mode": "markers+text" if few else "markers",
                "x": [rule["strength"] for rule in own],
                "y": [rule["accuracy"] for rule in own],
                "text": [rule["rule_id"] for rule in own],
                "textfont": {"size": 10, "color": ["#fff" if rule["decides"] else colour for rule in own]},
                "customdata": [rule["rule_id"] for rule in own],
                "hovertext": [_rule_tip(rule) for rule in own],
                "marker": {**marker, "opacity": 1 if few else 0.6},
                "error_y": {**whiskers, "visible": few, "color": f"{colour}66", "width": 0, "thickness": 2},
                "cliponaxis": False,
            }
        )
    strengths = [rule["strength"] for rule in rules]
    wide = max(strengths) > 10 * min(strengths)
    scale = {"type": "log", "dtick": "D2"} if wide else {"range": [0, 1.08 * max(strengths)]}
    x = {"title": {"text": "Strength: rows that match"}, "tickformat": ",~f", **scale}
    return _figure(
        traces, x, {"title": {"text": "Accuracy", "standoff": 14}, "tickformat": ".1~%", "showgrid": True}, height=300
    )


def _rule_tip(rule: dict[str, Any]) -> str:
    clauses = "<br>".join(_text(f"{name} {says}", 70) for name, says in rule["clauses"][:8])
    figures = f"{rule['strength']:,} rows, {rule['accuracy']:.1%} accurate"
    return f"<b>Rule {rule['rule_id']}: {_text(rule['decision'])}</b><br>{clauses}<br>{figures}"


def column(spread: Spread, type: str, cuts: Sequence[Cut], groups: Sequence[Group]) -> Figure:
    counts, missing, others = (
        np.stack([by_class[group.labels].sum(axis=0) for group in groups])
        for by_class in (spread.counts, spread.missing, spread.others)
    )
    if spread.places and not spread.values:
        return _densities(spread.places, class_densities(counts, without=spread.spike), type, cuts, groups)
    extra = {name: rows for name, rows in (("(others)", others), ("(missing)", missing)) if rows.any()}
    names, counts = [*spread.values, *extra], np.column_stack([counts, *extra.values()])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    # Categories lie down, which leaves room for their names.
    along = {"type": "bar", "orientation": "v" if spread.places else "h"}
    traces = [
        {
            **along,
            "y" if spread.places else "x": share.tolist(),
            "marker": {"color": group.colour},
            "hovertext": [
                f"{_text(name, 70)}<br>{part:.1%} of {_text(group.name)} ({n:,} rows)"
                for name, part, n in zip(names, share, rows, strict=True)
            ],
        }
        for group, share, rows in zip(groups, shares, counts, strict=True)
    ]
    side_by_side = len(groups) <= 4
    axis = {"tickformat": ".0%", "showgrid": True, "visible": side_by_side}
    mode = "group" if side_by_side else "stack"
    if not spread.places:
        y = _named_axis(names, 20) | {"autorange": "reversed", "tickfont": {"size": 11}}
        size = {"margin": {"l": 8, "r": 12, "t": 6, "b": 24}, "height": max(230, 30 + _height(y, 16))}
        return _figure(traces, axis, y, barmode=mode, **size)
    between = [(bisect_left if cut.above else bisect_right)(spread.places, cut.at) - 0.5 for cut in cuts]
    x = _named_axis(names, 19) | {"ticklabeloverflow": "allow"}
    return _figure(traces, x, axis, barmode=mode, **_cut_lines(cuts, between, len(names)))


def _densities(
    places: list[float], densities: Array, type: str, cuts: Sequence[Cut], groups: Sequence[Group]
) -> Figure:
    # Plotly counts time in milliseconds.
    is_moment = type in MOMENTS and type != "duration"
    unit = next((unit for unit, seconds in _UNITS.items() if places[-1] - places[0] >= 4 * seconds), "s")
    scale = 1000 if is_moment else 1 / _UNITS[unit] if type == "duration" else 1
    traces = [
        {
            "mode": "lines",
            "x0": places[0] * scale,
            "dx": (places[1] - places[0]) * scale,
            "y": density.round(6).tolist(),
            "line": {"color": group.colour, "width": 2},
            "fill": "tozeroy",
            "fillcolor": group.colour + ("26" if len(groups) <= 4 else "0d"),
            "hovertext": _text(group.name),
        }
        for group, density in zip(groups, densities, strict=True)
    ]
    x: Figure = {"range": [places[0] * scale, places[-1] * scale], "nticks": 7}
    if type == "duration":
        x |= {"ticksuffix": f" {unit}"}
    if is_moment:
        x |= {"type": "date", "tickformat": "%H:%M" if type == "time" else ""}
    lines = _cut_lines(cuts, [cut.at * scale for cut in cuts], (places[-1] - places[0]) * scale)
    return _figure(traces, x, {"visible": False}, **lines)


def _cut_lines(cuts: Sequence[Cut], places: Sequence[float], span: float) -> Figure:
    """`span` is the length of the axis. A threshold gets its label where that has room."""
    few = sum(cut.in_rule for cut in cuts) <= _MOST_LABELS
    used = {"color": _INK, "width": 1.5} if few else {"color": f"{_INK}88", "width": 1}
    lines, labels, free = [], [], -np.inf
    for cut, x in zip(cuts, places, strict=True):
        line = used if cut.in_rule else {"color": GREY, "width": 1, "dash": "dot"}
        lines.append({"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": line})
        text = cut.text.removesuffix("+00:00").removesuffix(" 00:00:00")
        reach = span * (len(text) + 1) / 70
        if cut.in_rule and few and x - reach > free:
            place = {"x": x, "y": 1, "yref": "paper", "yanchor": "bottom"}
            labels.append({"text": f"<b>{_text(text)}</b>", "showarrow": False, **place})
            free = x + reach
    return {"shapes": lines, "annotations": labels}


def reduct_steps(attributes: list[str], steps: list[float], measure: str) -> Figure:
    names = [f"+ {name}" if i else name for i, name in enumerate(attributes)]
    before = np.minimum([0, *steps[:-1]], steps)
    tips = [f"{measure} {step:.3f} after {_text(name)}" for name, step in zip(attributes, steps, strict=True)]
    bar = {"type": "bar", "orientation": "h", "hovertext": tips}
    labels = {"text": [f"{step:.3f}" for step in steps], "textposition": "outside", "cliponaxis": False}
    traces = [
        {**bar, "x": before.tolist(), "marker": {"color": "#8896ab55"}},
        {**bar, "x": (steps - before).tolist(), "marker": {"color": PALETTE[0]}, **labels},
    ]
    x = {"range": [0, 1.12], "tickvals": [0, 0.25, 0.5, 0.75, 1], "showgrid": True, "title": {"text": measure}}
    y = _named_axis(names, 26) | {"autorange": "reversed"}
    return _figure(traces, x, y, barmode="stack", bargap=0.35, height=max(200, 90 + _height(y, 28)))


def _named_axis(names: Sequence[str], width: int) -> Figure:
    """Names wrap. A very long one loses its middle, unless another would then read the same."""
    half = width * _LABEL_LINES // 2 - 3
    short = [name if len(name) <= width * _LABEL_LINES else f"{name[:half]}…{name[-half:]}" for name in names]
    uses = Counter(short)
    kept = (cut if uses[cut] == 1 else name for name, cut in zip(names, short, strict=True))
    labels = ["<br>".join(_text(line, width) for line in textwrap.wrap(name, width)) for name in kept]
    return {"tickvals": list(range(len(names))), "ticktext": labels}


def _height(axis: Figure, least: int) -> int:
    """The pixels that an upright axis needs for its names, with at least so many for each."""
    lines: int = max((label.count("<br>") + 1 for label in axis["ticktext"]), default=1)
    return len(axis["ticktext"]) * max(15 * lines + 2, least)


def _text(text: str, most: int = 40) -> str:
    """Users' text, cut short. Plotly reads tags and entities in every label."""
    return escape(text if len(text) <= most else f"{text[: most - 1]}…", quote=False)


def _figure(traces: list[Figure], x: Figure, y: Figure, **layout: Any) -> Figure:
    axis = {"automargin": True, "fixedrange": True, "zeroline": False, "showgrid": False, "gridcolor": _GRID}
    return {
        "data": [{"hoverinfo": "text", **trace} for trace in traces],
        "layout": {
            "xaxis": {**axis, "showline": True, "linecolor": f"{_INK}88", "ticklabelstandoff": 4, **x},
            "yaxis": {**axis, "ticklabelstandoff": 6, **y},
            "margin": {"l": 8, "r": 12, "t": 22, "b": 28},
            "height": 230,
            "paper_bgcolor": _CLEAR,
            "plot_bgcolor": _CLEAR,
            "showlegend": False,
            "hovermode": "closest",
            "hoverlabel": {"bgcolor": _TIP, "bordercolor": _INK, "font": {"color": "#fff"}, "align": "left"},
            **layout,
        },
    }
