"""Charts as SVG text."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from assembler.errors import printable
from assembler.results import Detection, Form

BLUE, ORANGE, GREY = "#2563a8", "#d1600f", "#8a929c"

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "assembler",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_MOST_LABELS = 70


def _chart(draw: Callable[[Any], None], width: float = 5.2, height: float = 3.3) -> str:
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # glyphs that matplotlib's font lacks are drawn by the browser
        figure = Figure((width, height), layout="constrained")
        draw(figure.subplots())
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]


def _short(names: Sequence[str]) -> list[str]:
    return [printable(name if len(name) <= 22 else name[:21] + "…") for name in names]


def heat_map(found: Detection) -> str:
    clusters = np.array(list((found.partition if found.dimensions != 1 else found.best_partition).values()))
    order = np.argsort(clusters, kind="stable")
    matrix = 100 * np.array(found.covariances, float)[np.ix_(order, order)]

    def draw(axes: Any) -> None:
        reach = float(np.nanquantile(np.abs(matrix), 0.98)) or 1.0
        image = axes.imshow(matrix, cmap="RdBu_r", vmin=-reach, vmax=reach, interpolation="none")
        axes.figure.colorbar(image, shrink=0.7, label="x 100")
        names = _short(np.array(list(found.partition))[order].tolist()) if len(order) <= _MOST_LABELS else []
        axes.set_xticks(range(len(names)), names, rotation=90, fontsize=6)
        axes.set_yticks(range(len(names)), names, fontsize=6)
        axes.set_facecolor("#d5d8dc")
        for edge in np.flatnonzero(np.diff(clusters[order])) + 0.5:
            axes.axhline(edge, color="black", linewidth=0.7)
            axes.axvline(edge, color="black", linewidth=0.7)

    return _chart(draw, 6.4, 5.6)


def null_distribution(found: Detection) -> str:
    def draw(axes: Any) -> None:
        axes.hist(found.null_statistics, bins=14, color=GREY, label="simulated, one dimension")
        axes.axvline(found.statistic, color=ORANGE, linewidth=2, label="these data")
        axes.set(xlabel="clarity of the best clusters, in standard deviations of chance", ylabel="data sets")
        axes.figure.legend(loc="outside upper center", ncols=2)

    return _chart(draw)


def lines(
    x: Sequence[Any], series: Mapping[str, Sequence[float | None]], x_label: str, y_label: str, marker: str = ""
) -> str:
    def draw(axes: Any) -> None:
        for name, values in series.items():
            style = {"label": _short([name])[0]} if len(series) <= 8 else {"color": BLUE, "alpha": 0.4, "linewidth": 1}
            axes.plot(_short(x) if isinstance(x[0], str) else x, np.array(values, float), marker=marker, **style)
        axes.set(xlabel=printable(x_label), ylabel=y_label)
        axes.grid(alpha=0.25)
        if 1 < len(series) <= 8:
            axes.figure.legend(loc="outside right upper", fontsize=8)

    return _chart(draw)


def gain_bars(form: Form) -> str:
    def draw(axes: Any) -> None:
        axes.bar(range(len(form.gains)), [each.gain for each in form.gains], color=BLUE)
        names = _short([each.item for each in form.gains]) if len(form.gains) <= _MOST_LABELS else []
        axes.set_xticks(range(len(names)), names, rotation=90, fontsize=7)
        axes.set(ylabel="gain (nats)", xlabel="items in order of selection")

    return _chart(draw)


def ability_network(accuracy: Mapping[str, float], edges: Sequence[tuple[str, str]]) -> str:
    import networkx as nx

    graph = nx.DiGraph(list(edges))
    graph.add_nodes_from(accuracy)
    layers = [list(layer) for layer in nx.topological_generations(graph)]
    layers = [layer[start : start + 4] for layer in layers for start in range(0, len(layer), 4)]
    # Alternate rows are shifted, so that an arrow that skips a row does not run through a box.
    place = {
        name: ((at + 1) / (len(layer) + 1) + 0.07 * (depth % 3 - 1) * (len(layer) < 3), -depth)
        for depth, layer in enumerate(layers)
        for at, name in enumerate(layer)
    }

    def draw(axes: Any) -> None:
        frame = {"boxstyle": "round,pad=0.35", "facecolor": "#e8f0fa", "edgecolor": BLUE}
        boxes = {
            name: axes.text(
                *place[name], f"{_short([name])[0]}\n{value:.1%}", ha="center", va="center", fontsize=8, bbox=frame
            )
            for name, value in accuracy.items()
        }
        for parent, child in edges:
            arrow = {"arrowstyle": "-|>", "color": GREY, "patchA": boxes[parent], "patchB": boxes[child], "shrinkB": 5}
            arrow["connectionstyle"] = f"arc3,rad={0.3 * (place[parent][1] - place[child][1] > 1)}"
            axes.annotate("", place[child], place[parent], arrowprops=arrow, zorder=1)
        axes.set(xlim=(0, 1), ylim=(0.5 - len(layers), 0.5))
        axes.axis("off")

    return _chart(draw, 5.2, max(1.2, 0.7 * len(layers)))


def overlap_map(counts: Sequence[Sequence[float]]) -> str:
    def draw(axes: Any) -> None:
        size = len(counts)
        shared = np.where(np.eye(size), np.nan, counts)
        image = axes.imshow(
            shared, cmap="Blues", vmin=0, extent=(0.5, size + 0.5, size + 0.5, 0.5), interpolation="none"
        )
        axes.figure.colorbar(image, label="items in common")
        axes.locator_params(integer=True)
        axes.set(xlabel="form", ylabel="form")

    return _chart(draw, 4.4, 3.5)
