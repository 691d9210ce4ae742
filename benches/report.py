"""Collects what the benchmarks measured, and lays it out. A miss is shown, never asserted."""

from statistics import geometric_mean
from typing import NamedTuple

OURS = "chatcodec"
COPY = "copy"
# No single case may fall under this share of its row's target.
WORST_SHARE = 0.4

# The least that each row should reach: (floor, target).
GOALS = {
    "load": (2, 4),
    "read": (1, 1.8),
    "keys": (None, 1),
    "openai-keys": (None, 1),
    "reformatted": (0.8, 1.2),
    "save": (2, 5),
    "turn": (2.5, 5),
    "build": (1, 1.5),
    "equal": (3, 5),
    "uuid7": (2, 4),
    "openai-in": (None, 1.8),
    "openai-out": (None, 1.5),
    "in": (None, 1.3),
    "out": (None, 1.1),
    "render": (None, 0.8),
    "translate": (None, 1.4),
    "agent-turn": (None, 1.5),
    "short in": (None, 0.8),
    "short translate": (None, 0.8),
    "tools": (None, 0.4),
    "bridge": (None, 1),
    "stream read": (None, 0.7),
    "stream bridge": (None, 1),
    "to anthropic": (None, 1.2),
    "to huggingface": (None, 1.2),
    "to sharegpt": (None, 1.2),
    "from sharegpt": (None, 1.2),
    "to parquet": (None, 0.5),
    "check": (None, 4),
    "repair": (None, 2),
    "trim": (None, 2),
    "usage": (None, 4),
    "parts": (None, 1),
    "edit": (None, 1),
    "build-rich": (None, 0.7),
    "iterate": (None, 1),
    "pickle": (None, 1),
    "load, 20 messages": (None, 1),
    "save, 20 messages": (None, 1),
    "load, 1 message": (None, 1),
    "save, 1 message": (None, 1),
}


class Case(NamedTuple):
    label: str
    seconds: float
    peer: str
    ratio: float
    copies: float | None
    provider: str | None


rows = {}
_figures = []


def add_case(row, label, seconds, provider=None):
    peer = min(seconds.keys() - {OURS, COPY}, key=seconds.get)
    copies = seconds[OURS] / seconds[COPY] if COPY in seconds else None
    label = f"{provider}, {label}" if provider else label
    case = Case(label, seconds[OURS], peer, seconds[peer] / seconds[OURS], copies, provider)
    rows.setdefault(row, []).append(case)


def add_figure(label, value, unit, at_least=None, at_most=None):
    bound = ""
    if at_least is not None:
        bound = f"at least {at_least:g}" + ("" if value >= at_least else ": MISSED")
    if at_most is not None:
        bound = f"at most {at_most:g}" + ("" if value <= at_most else ": MISSED")
    _figures.append(f"| {label} | {_rounded(value)} {unit} | {bound} |")


def ratio_of(row):
    return geometric_mean(case.ratio for case in rows[row])


def ordered_rows():
    return [*(row for row in GOALS if row in rows), *(row for row in rows if row not in GOALS)]


def lines():
    if rows:
        yield from _table("Row", "Case", "Our time", "Fastest peer", "Ratio", "Plain copies")
        for row in ordered_rows():
            for case in rows[row]:
                time, copies = _duration(case.seconds), _copies([case])
                yield _line(row, case.label, time, case.peer, f"{case.ratio:.2f}", copies)
        yield from _table(
            "Row", "Ratio", "Worst case", "Plain copies", "Floor", "Target", "Reached"
        )
        for row in ordered_rows():
            worst = min(case.ratio for case in rows[row])
            goals = (f"{goal:g}" if goal else "" for goal in GOALS.get(row, (None, None)))
            figures = (f"{ratio_of(row):.2f}", f"{worst:.2f}", _copies(rows[row]))
            yield _line(row, *figures, *goals, _verdict(row, worst))
    yield from _by_provider()
    if _figures:
        yield from (*_table("Measure", "Figure", "Bound"), *_figures)


def _by_provider():
    """Each provider's mean in each row, with its worst case."""
    found = {}
    for row in ordered_rows():
        for case in rows[row]:
            if case.provider:
                found.setdefault(case.provider, {}).setdefault(row, []).append(case.ratio)
    columns = dict.fromkeys(row for ratios in found.values() for row in ratios)
    if found:
        yield from _table("Provider", *columns)
    for provider, ratios in found.items():
        cells = (_mean_and_worst(ratios[row]) if row in ratios else "" for row in columns)
        yield _line(provider, *cells)


def _mean_and_worst(ratios):
    return f"{geometric_mean(ratios):.2f}" + f" ({min(ratios):.2f})" * (len(ratios) > 1)


def _verdict(row, worst):
    if row not in GOALS:
        return ""
    floor, target = GOALS[row]
    # A provider's row must hold for each provider.
    providers = {case.provider for case in rows[row]}
    lowest = min(
        geometric_mean(case.ratio for case in rows[row] if case.provider == provider)
        for provider in providers
    )
    if lowest >= target and worst >= WORST_SHARE * target:
        return "target"
    return "floor" if floor and ratio_of(row) >= floor else "MISSED"


def _duration(seconds):
    scale, unit = (
        (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs") if seconds >= 1e-6 else (1e9, "ns")
    )
    return f"{_rounded(seconds * scale)} {unit}"


def _rounded(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _copies(cases):
    return f"{geometric_mean(case.copies for case in cases):.1f}" if cases[0].copies else ""


def _table(*headings):
    return "", _line(*headings), _line(*["---"] * len(headings))


def _line(*cells):
    return f"| {' | '.join(cells)} |"
