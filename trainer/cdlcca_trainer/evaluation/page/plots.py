"""The report's figures. Each returns the address of an SVG image that holds its own data."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from cdlcca_trainer.evaluation import names
from cdlcca_trainer.evaluation.results import Json
from cdlcca_trainer.measuring.metrics import FEW_USERS

# Okabe and Ito's colours, which colour-blind readers can tell apart, and a shape each for print.
_LOOKS = {
    names.OURS: ("#0072b2", "o"),
    names.NO_SOURCE: ("#56b4e9", "v"),
    names.CD_SVD: ("#d55e00", "s"),
    names.SD_SVD: ("#e69f00", "^"),
    names.POPULARITY: ("#666666", "D"),
    names.TRENDING: ("#009e73", "s"),
    names.LITERAL: ("#cc79a7", "x"),
}
_LABELS = {"rmse": "RMSE", "mae": "MAE", "ndcg": "NDCG@10"}
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#999999",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ebebeb",
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "svg.hashsalt": "cdlcca",  # the same results give the same file
}
_WIDTH = 9.0  # inches


class _Sheet:
    """Panels in rows, over one legend."""

    def __init__(self, count: int, height: float) -> None:
        columns = 2 if count == 4 else min(count, 3)
        rows = -(-count // columns)
        self.figure = Figure((_WIDTH, rows * height + 0.4))
        self.figure.set_layout_engine("constrained", wspace=0.06, hspace=0.08, h_pad=0.08)
        self.panels = [self.figure.add_subplot(rows, columns, place + 1) for place in range(count)]

    def address(self) -> str:
        entries = {
            label: handle
            for panel in self.panels
            for handle, label in zip(*panel.get_legend_handles_labels(), strict=True)
        }
        if entries:
            self.figure.legend(
                entries.values(), entries.keys(), loc="outside lower center", ncols=len(entries)
            )
        image = io.BytesIO()
        self.figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
        return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


@contextmanager
def _sheet(count: int, height: float = 2.7) -> Iterator[_Sheet]:
    with mpl.rc_context(_STYLE):
        yield _Sheet(count, height)


def by_pair(pairs: Sequence[Json], measure: str, algorithms: Sequence[str]) -> str:
    """Plots a `measure` of the `algorithms` on each of the `pairs`, sorted by CD-LCCA's as in the paper."""
    pairs = sorted(pairs, key=lambda pair: _ends([pair["algorithms"][names.OURS][measure]])[0, 0])
    with _sheet(2, 0.9 + 0.16 * len(pairs) * len(algorithms)) as sheet:
        for panel, start in zip(sheet.panels, ("warm", "cold"), strict=True):
            for place, name in enumerate(algorithms):
                found = [
                    (pair["cold"] if start == "cold" else pair)["algorithms"][name][measure] for pair in pairs
                ]
                (mean, low, high), (colour, marker) = _ends(found), _LOOKS[name]
                heights = np.arange(len(pairs)) + (place + 0.5) / len(algorithms) * 0.7 - 0.35
                panel.errorbar(
                    mean, heights, xerr=[mean - low, high - mean], fmt=marker, color=colour, label=name
                )
            panel.set_yticks(range(len(pairs)), [_title(pair) * (start == "warm") for pair in pairs])
            panel.set(ylim=(len(pairs) - 0.5, -0.5), xlabel=_LABELS[measure])
            panel.set_title("A fifth of the target ratings known" if start == "warm" else "None known")
            panel.grid(False, axis="y")
        sheet.panels[1].sharex(sheet.panels[0])
        sheet.panels[0].autoscale(axis="x")
        return sheet.address()


def profile_sizes(bands: Sequence[Json]) -> str:
    """Plots the number of test users in each of the `bands` of known ratings in the target."""
    with _sheet(1, 2.0) as sheet:
        (panel,) = sheet.panels
        bars = panel.bar(
            list(map(_band, bands)), [band["users"] for band in bands], color=_LOOKS[names.OURS][0]
        )
        panel.bar_label(bars, fmt="{:,.0f}")
        panel.set(xlabel="Known ratings in the target", ylabel="Test users")
        panel.grid(False, axis="x")
        return sheet.address()


def pooled_errors(bands: Sequence[Json]) -> str:
    """Plots RMSE and MAE over all pairs, for each of the `bands` of known ratings in the target."""
    with _sheet(2) as sheet:
        for panel, measure in zip(sheet.panels, ("rmse", "mae"), strict=True):
            _errors(panel, bands, measure, "Known ratings in the target")
        return sheet.address()


def errors_by_profile(pairs: Sequence[Json], measure: str, side: str) -> str:
    """Plots an error `measure` for each of the `pairs`, by the user's known ratings on one `side`."""
    with _sheet(len(pairs)) as sheet:
        for panel, pair in zip(sheet.panels, pairs, strict=True):
            _errors(panel, pair[f"by_{side}_profile"], measure, f"Known ratings in {pair[side]}")
            panel.set_title(_title(pair))
        return sheet.address()


def lift_by_profile(pairs: Sequence[Json], side: str) -> str:
    """Plots the source's lift in NDCG for each of the `pairs`, by known ratings on one `side`.

    The source's side is drawn for users who are new to the target, and the target's for the others.
    """
    with _sheet(len(pairs), 2.5) as sheet:
        for panel, pair in zip(sheet.panels, pairs, strict=True):
            bands = _drawn((pair["cold"] if side == "source" else pair)[f"by_{side}_profile"])
            _curve(
                panel, bands, [band["differences"][names.NO_SOURCE]["ndcg"] for band in bands], names.OURS, ""
            )
            panel.axhline(0, color="#444444", linewidth=0.8)
            panel.yaxis.set_major_formatter(PercentFormatter(1))
            panel.set(title=_title(pair), xlabel=f"Known ratings in {pair[side]}", ylabel="Gain in NDCG@10")
        return sheet.address()


def over_time(timelines: Sequence[Json], start: str) -> str:
    """Plots NDCG@10 at each step of the `timelines`, for the users of one `start`: cold or warm."""
    with _sheet(len(timelines)) as sheet:
        for panel, pair in zip(sheet.panels, timelines, strict=True):
            times = [datetime.fromisoformat(step["time"]) for step in pair["steps"]]
            for name in (names.OURS, names.TRENDING, names.POPULARITY):
                mean, low, high = _ends([step[start]["algorithms"][name]["ndcg"] for step in pair["steps"]])
                colour, marker = _LOOKS[name]
                panel.plot(np.array(times), mean, color=colour, marker=marker, label=name)
                panel.fill_between(np.array(times), low, high, color=colour, alpha=0.1, linewidth=0)
            dates = ConciseDateFormatter(panel.xaxis.get_major_locator())  # type: ignore[no-untyped-call]
            panel.xaxis.set_major_formatter(dates)
            panel.set(title=_title(pair), ylabel=_LABELS["ndcg"], ylim=(0, None))
        return sheet.address()


def variety(pairs: Sequence[Json]) -> str:
    """Plots accuracy against coverage for each of the `pairs`, as each control of variety is turned up."""
    with _sheet(len(pairs)) as sheet:
        for panel, pair in zip(sheet.panels, pairs, strict=True):
            for control, look in {"novelty": names.OURS, "diversity": names.CD_SVD}.items():
                points = [point for point in pair["variety"] if point["control"] == control]
                places = [(point["coverage"], point["ndcg"]) for point in points]
                colour, marker = _LOOKS[look]
                panel.plot(*zip(*places, strict=True), color=colour, marker=marker, label=control)
                for point, place in zip(points[2::3], places[2::3], strict=True):
                    panel.annotate(
                        f"{point['amount']:g}", place, (4, 4), textcoords="offset points", color=colour
                    )
            panel.xaxis.set_major_formatter(PercentFormatter(1))
            panel.set(
                title=_title(pair), xlabel="Catalogue in some top ten", ylabel=_LABELS["ndcg"], ylim=(0, None)
            )
        return sheet.address()


def canonical_correlations(pairs: Sequence[Json]) -> str:
    """Plots the canonical correlations of each of the `pairs`, with the ridge and without."""
    with _sheet(len(pairs), 2.3) as sheet:
        for panel, pair in zip(sheet.panels, pairs, strict=True):
            for name in (names.OURS, names.LITERAL):
                found = pair["fits"][name]["canonical_correlations"]
                panel.plot(range(1, len(found) + 1), found, color=_LOOKS[name][0], label=name)
            panel.set(title=_title(pair), xlabel="Component", ylabel="Correlation", ylim=(0, 1.05))
        return sheet.address()


def _errors(panel: Axes, bands: Sequence[Json], measure: str, across: str) -> None:
    bands = _drawn(bands)
    for name in names.IN_THE_PAPER:
        _curve(panel, bands, [band["algorithms"][name][measure] for band in bands], name, name)
    panel.set(xlabel=across, ylabel=_LABELS[measure])


def _curve(
    panel: Axes, bands: Sequence[Json], figures: Sequence[Mapping[str, float] | None], look: str, label: str
) -> None:
    (mean, low, high), (colour, marker), places = _ends(figures), _LOOKS[look], np.arange(len(bands))
    aside = 0.1 * len(panel.containers)  # of the curves before it
    panel.errorbar(
        places + aside,
        mean,
        [mean - low, high - mean],
        marker=marker,
        color=colour,
        label=label,
        elinewidth=0.7,
    )
    panel.set_xticks(places, list(map(_band, bands)), fontsize=8, rotation=40 if len(bands) > 6 else 0)


def _ends(figures: Sequence[Mapping[str, float] | None]) -> np.ndarray:
    return np.array([[each[end] if each else np.nan for each in figures] for end in ("mean", "low", "high")])


def _drawn(bands: Sequence[Json]) -> list[Json]:
    return [band for band in bands if band["users"] >= FEW_USERS]


def _band(band: Json) -> str:
    least, most = band["least"], band["most"]
    return f"{least}+" if most is None else str(least) if least == most else f"{least}–{most}"


def _title(pair: Json) -> str:
    return f"{pair['source']} → {pair['target']}"
