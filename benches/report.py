"""Collects what the benchmarks measured, and lays it out. A miss is shown, never asserted."""

_figures = []


def add_figure(label, value, unit, at_least=None, at_most=None):
    bound = ""
    if at_least is not None:
        bound = f"at least {at_least:g}" + ("" if value >= at_least else ": MISSED")
    if at_most is not None:
        bound = f"at most {at_most:g}" + ("" if value <= at_most else ": MISSED")
    _figures.append(f"| {label} | {value:.3g} {unit} | {bound} |")


def lines():
    if _figures:
        yield from ("", "| Measure | Figure | Bound |", "| --- | --- | --- |", *_figures)
