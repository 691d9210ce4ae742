"""Draws the rows that have a target."""

from benches import report


def draw(path):
    import matplotlib

    matplotlib.use("agg")
    from matplotlib import pyplot

    # Text stays text, and the same figures give the same file.
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "chatcodec"})
    rows = [row for row in report.GOALS if row in report.rows]
    ratios = [report.ratio_of(row) for row in rows]
    targets = [report.GOALS[row][1] for row in rows]
    worst = [min(case.ratio for case in report.rows[row]) for row in rows]
    colours = ["#5b9bd5" if r >= t else "#e8a04c" for r, t in zip(ratios, targets, strict=True)]

    figure, axes = pyplot.subplots(figsize=(8, 1 + 0.28 * len(rows)), layout="constrained")
    axes.barh(rows, ratios, color=colours)
    axes.scatter(targets, rows, marker="|", s=220, color="black", label="target")
    axes.scatter(worst, rows, s=22, color="white", edgecolor="black", label="worst case")
    for row, ratio, target in zip(rows, ratios, targets, strict=True):
        axes.text(max(ratio, target) + 0.12, row, f"{ratio:.1f}×", va="center")
    axes.axvline(1, color="grey", linestyle=":", label="the fastest peer")
    axes.set_xlabel("The fastest peer's time over chatcodec's (orange: short of its target)")
    axes.margins(x=0.08)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper right", frameon=False)
    figure.savefig(path, metadata={"Date": None})
