"""The matplotlib settings that plots are drawn under: the stock ones, then ours, then the user's style sheet."""

import logging
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.colors import to_hex
from matplotlib.font_manager import font_family_aliases, fontManager
from matplotlib.rcsetup import cycler

from reportgen.errors import InputError

# report.css turns these colours, and those of the series, into their dark versions.
INK, SOFT, FAINT, PAPER = "#1c2024", "#8a8f98", "#e6e8eb", "#ffffff"
# Okabe and Ito's (2008) palette, which readers with any common colour blindness can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#b3569a", "#a87400", "#555555")
STOCK_FONT = "DejaVu Sans"  # comes with matplotlib

_OURS = {
    "font.family": [STOCK_FONT],
    "font.size": 12,
    "text.color": INK,
    "axes.prop_cycle": cycler(color=_COLOURS),
    "axes.facecolor": "none",
    "axes.edgecolor": SOFT,
    "axes.labelcolor": INK,
    "axes.titlesize": "medium",
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "xtick.color": SOFT,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "ytick.left": False,
    "ytick.alignment": "center",
    "lines.linewidth": 2,
    "lines.markersize": 7,
    "lines.solid_capstyle": "butt",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # TrueType, as journals refuse Type 3
}
# What no style sheet may change: users' text stays text, no other program is run, and each run gives the same bytes.
_FIXED = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "reportgen",
    "path.effects": [],
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": None,
    "interactive": False,
}
_TURN = threading.RLock()  # matplotlib's settings, and the figures that are reused, belong to the whole process


@contextmanager
def styled(sheet: str) -> Iterator[None]:
    """`sheet` is the text of a style sheet, or empty. The host's own settings come back afterwards."""
    with _TURN:
        changes = {key: value for key, value in _settings(sheet).items() if matplotlib.rcParams[key] != value}
        before = {key: matplotlib.rcParams[key] for key in changes}  # rc_context would copy all the others too
        try:
            matplotlib.rcParams.update(changes)
            yield
        finally:
            matplotlib.rcParams.update(before)


def setting(key: Any) -> Any:
    """Its value under the current style."""
    return matplotlib.rcParams[key]


@cache
def read_sheet(sheet: str) -> dict[str, Any]:
    """matplotlib only logs a line that it cannot use, which would leave a mistyped setting without effect."""
    if not sheet:
        return {}
    complaints, log = BufferingHandler(capacity=10_000), logging.getLogger("matplotlib")
    complaints.setLevel(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "style")
        path.write_text(sheet, encoding="utf-8")
        log.addHandler(complaints)
        try:
            settings = matplotlib.rc_params_from_file(str(path), use_default_template=False)
        finally:
            log.removeHandler(complaints)
    for record in complaints.buffer:
        complaint = record.getMessage().strip().splitlines()[0]
        raise InputError(complaint.replace(f" in file {str(path)!r}", "").replace(f" in file {path}", ""))
    return {key: settings[key] for key in settings if key != "backend"}


def has_colours(sheet: str) -> bool:
    """If so, a plot keeps them, on its own background, when the page is dark."""
    return any("color" in key or key == "axes.prop_cycle" for key in read_sheet(sheet))


def background() -> str:
    """Under the current style."""
    colour = setting("figure.facecolor")
    return PAPER if colour == "none" else to_hex(colour)


def requested_fonts(sheet: str) -> list[str]:
    """The font families that the sheet asks for, in its order."""
    asked = read_sheet(sheet)
    families = asked.get("font.family", ["sans-serif"] if "font.sans-serif" in asked else [])
    names: list[str] = []
    for family in families:
        if family in font_family_aliases:
            key: Any = "font.sans-serif" if family.startswith("sans") else f"font.{family}"
            names += asked.get(key) or matplotlib.rcParamsDefault[key]
        else:
            names.append(family)
    return names


@cache
def _settings(sheet: str) -> dict[Any, Any]:
    stock = {key: matplotlib.rcParamsDefault[key] for key in matplotlib.rcParamsDefault if key != "backend"}
    installed = [name for name in requested_fonts(sheet) if name in fontManager.get_font_names()]
    fonts = {"font.family": list(dict.fromkeys([*installed[:1], STOCK_FONT]))}
    # A sheet that colours the ticks expects their labels to follow, as they do in matplotlib.
    labels = {f"{axis}tick.labelcolor": "inherit" for axis in "xy" if f"{axis}tick.color" in read_sheet(sheet)}
    return {**stock, **_OURS, **labels, **read_sheet(sheet), **fonts, **_FIXED}
