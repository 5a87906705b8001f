"""Timelines stacked on one time axis: a lane for each engine, a colour for each stream."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from plots import style
from plots.results import LANES, Device, Operation, Variant
from plots.style import MARGIN, SMALL, WIDTH, Page

LEFT, RIGHT = 1.5, WIDTH - MARGIN
HEADING_HEIGHT, LANE_HEIGHT, LANE_GAP, TALLEST_LANE = 0.46, 0.22, 0.04, 1.7
#: About one pixel: a shorter operation is drawn this wide so that it can be seen.
THINNEST_BAR = 0.01
#: A timeline shorter than this share of the axis is drawn a second time, magnified, in the room that it leaves,
#: if it has a bar narrower than this many inches.
MAGNIFY_BELOW, HARD_TO_SEE = 0.16, 0.1
#: A card starts the next kernel as the last one drains. That is not worth a row.
OVERLAP_TOLERANCE = 0.1


def _pack(operations: Sequence[Operation]) -> list[list[Operation]]:
    rows: list[list[Operation]] = []
    for operation in sorted(operations, key=lambda operation: operation.start_ms):
        start = operation.start_ms + OVERLAP_TOLERANCE * (operation.end_ms - operation.start_ms)
        row = next((row for row in rows if row[-1].end_ms <= start), None)
        if row is None:
            rows.append(row := [])
        row.append(operation)
    return rows


def stack(operations: Sequence[Operation]) -> list[list[Operation]]:
    """Share one lane's operations among rows so that concurrent ones lie apart.

    A few share as few rows as they can. Where many run at once, a row for each stream is easier to follow.
    """
    rows = _pack(operations)
    streams = sorted({operation.stream for operation in operations})
    if len(rows) <= 3 or len(streams) > 64:
        return rows
    return [row for stream in streams for row in _pack([o for o in operations if o.stream == stream])]


def stream_colours(streams: Sequence[int]) -> dict[int, str]:
    """Give the default stream grey, and the others distinct hues; where hues run out, a ramp from dark to light."""
    others = sorted(set(streams) - {0})
    colours: Sequence[str] = style.PALETTE
    if len(others) > len(style.PALETTE):
        colours = [to_hex(colormaps["viridis"](0.92 * index / (len(others) - 1))) for index in range(len(others))]
    return ({0: style.MUTED} if 0 in streams else {}) | dict(zip(others, colours, strict=False))


def _legend_entries(colours: dict[int, str]) -> dict[str, Patch]:
    streams = list(colours)
    if len(streams) > 8:
        streams = [streams[round(step * (len(streams) - 1) / 4)] for step in range(5)]
    return {f"stream {stream}" if stream else "default stream": Patch(color=colours[stream]) for stream in streams}


@dataclass(frozen=True)
class _Lane:
    name: str
    rows: list[list[Operation]]
    top: float

    @property
    def height(self) -> float:
        return max(LANE_HEIGHT, min(TALLEST_LANE, 0.15 * len(self.rows), 0.45 + 0.04 * len(self.rows)))

    @property
    def bottom(self) -> float:
        return self.top + self.height


def _lay_out(variant: Variant, lane_names: Sequence[str], top: float) -> list[_Lane]:
    lanes = []
    for name in lane_names:
        lanes.append(_Lane(name, stack([operation for operation in variant.timeline if operation.lane == name]), top))
        top += lanes[-1].height + LANE_GAP
    return lanes


class _Bars:
    """Gathers rectangles, in inches on the page, into one collection: thousands of separate patches draw slowly."""

    def __init__(self, stream_colours: dict[int, str]) -> None:
        self._stream_colours = stream_colours
        self._corners: list[list[tuple[float, float]]] = []
        self._colours: list[str] = []

    def _add(self, left: float, right: float, top: float, bottom: float, colour: str) -> None:
        self._corners.append([(left, top), (right, top), (right, bottom), (left, bottom)])
        self._colours.append(colour)

    def add_lane(self, lane: _Lane, left: float, inches_per_ms: float, length_ms: float) -> None:
        self._add(left, left + length_ms * inches_per_ms, lane.top, lane.bottom, style.PAPER)
        pitch = lane.height / max(1, len(lane.rows))
        for index, row in enumerate(lane.rows):
            top = lane.top + index * pitch
            bottom = top + pitch - (0.01 if len(lane.rows) > 1 and pitch > 0.04 else 0)
            for operation in row:
                start = left + operation.start_ms * inches_per_ms
                width = (operation.end_ms - operation.start_ms) * inches_per_ms
                seam = min(0.014, width / 10) if width > 0.04 else 0
                self._add(
                    start, start + max(width - seam, THINNEST_BAR), top, bottom, self._stream_colours[operation.stream]
                )

    def draw(self, axes: Axes) -> None:
        # Snapped to pixels, evenly spaced thin bars would show a pattern that is not in the run.
        bars = PolyCollection(self._corners, facecolors=self._colours, linewidths=0, snap=False)
        axes.add_collection(bars, autolim=False)


def _length(variant: Variant) -> float:
    return max(operation.end_ms for operation in variant.timeline)


def _heading(page: Page, variant: Variant, y: float) -> None:
    name = style.shorten(variant.name, 5, bold=True)
    page.text(MARGIN, y, name, weight="bold")
    if variant.fault:
        remark = f"✗ {variant.fault}"
    else:
        figures = [] if variant.median_ms is None else [f"median {style.format_time(variant.median_ms)}"]
        remark = ", ".join(figures + ([] if variant.speedup is None else [style.format_speedup(variant.speedup)]))
    if variant.timeline_omitted:
        remark += f"  ({variant.timeline_omitted:,} later operations are not drawn)"
    left = MARGIN + style.text_width(name, bold=True) + 0.2
    colour = style.WARNING if variant.fault else style.MUTED
    page.text(left, y, style.shorten(remark, RIGHT - left, SMALL), size=SMALL, color=colour)


def _time_axis(axes: Axes, span_ms: float) -> None:
    """Mark times on axes whose x is in inches."""
    unit, per_ms = ("µs", 1e3) if span_ms < 1 else ("ms", 1.0) if span_ms < 2000 else ("s", 1e-3)
    ticks = [t for t in MaxNLocator(9, steps=[1, 2, 5, 10]).tick_values(0, span_ms * per_ms) if t <= span_ms * per_ms]
    axes.set_xticks([LEFT + (RIGHT - LEFT) * t / (span_ms * per_ms) for t in ticks], [f"{t:g}" for t in ticks])
    axes.set_xlim(LEFT, RIGHT)
    axes.set_xlabel(f"time in one traced run ({unit})")
    axes.grid(visible=False)


def timeline_figure(title: str, device: Device, variants: Sequence[Variant], summary: str = "") -> Figure:
    """Draw the variants that have a timeline; there must be one."""
    variants = [variant for variant in variants if variant.timeline]
    operations = [operation for variant in variants for operation in variant.timeline]
    lane_names = [name for name in LANES if any(operation.lane == name for operation in operations)]
    colours = stream_colours([operation.stream for operation in operations])
    legend = style.legend_rows(_legend_entries(colours))

    layouts, bottom = [], style.LEGEND_ROW * len(legend)
    for variant in variants:
        layouts.append(_lay_out(variant, lane_names, bottom + HEADING_HEIGHT))
        bottom = layouts[-1][-1].bottom
    page = Page(title, str(device), summary, bottom + 0.95)
    page.legend(0.05, legend)
    axes = page.strip(LEFT, RIGHT, 0, bottom + 0.1)
    span_ms = 1.005 * max(1e-6, *map(_length, variants))
    _time_axis(axes, span_ms)

    bars, inches_per_ms = _Bars(colours), (RIGHT - LEFT) / span_ms
    for variant, lanes in zip(variants, layouts, strict=True):
        _heading(page, variant, lanes[0].top - 0.17)
        share = _length(variant) / span_ms
        for lane in lanes:
            page.text(LEFT - 0.1, lane.top + lane.height / 2, lane.name, size=SMALL, color=style.MUTED, ha="right")
            bars.add_lane(lane, LEFT, inches_per_ms, _length(variant))
        narrowest = inches_per_ms * min(operation.end_ms - operation.start_ms for operation in variant.timeline)
        if variant.timeline_omitted:
            end, middle = LEFT + share * (RIGHT - LEFT), (lanes[0].top + lanes[-1].bottom) / 2
            page.text(end + 0.05, middle, "… goes on" if end < RIGHT - 1 else "…", size=SMALL, weight="bold")
        elif 1e-9 < share < MAGNIFY_BELOW and narrowest < HARD_TO_SEE:
            times = max(
                step * 10**power for power in range(9) for step in (1, 2, 3, 5) if step * 10**power * share < 0.6
            )
            width, top, height = times * share * (RIGHT - LEFT), lanes[0].top, lanes[-1].bottom - lanes[0].top
            left = RIGHT - 0.07 - width
            for lane in lanes:
                bars.add_lane(lane, left, times * inches_per_ms, _length(variant))
            axes.add_patch(Rectangle((left - 0.05, top - 0.05), width + 0.1, height + 0.1, fill=False, ls=":", lw=1.2))
            label = f"the same, {times:,}× wider:"
            page.text(left - 0.15, top + height / 2, label, size=SMALL, color=style.MUTED, ha="right", style="italic")
    bars.draw(axes)
    return page.figure
