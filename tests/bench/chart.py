"""The chart for docs/: a bar for each comparison with ZooKeeper or etcd."""

from pathlib import Path

from bench.report import Comparison

AHEAD, BEHIND, INK = "#336791", "#c0392b", "#24292f"


def draw(comparisons: list[Comparison], file: Path) -> None:
    # Imported here because it takes a second, and most benchmarks draw nothing.
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "pgkeeper",
                                "font.family": "sans-serif", "font.size": 10})
    figure = Figure(figsize=(9, 1.2 + 0.36 * len(comparisons)), layout="constrained")
    axes = figure.subplots()
    for place, bar in enumerate(comparisons):
        axes.barh(place, bar.advantage - 1, left=1, height=0.6,
                  color=AHEAD if bar.advantage >= 1 else BEHIND)
        axes.annotate(f"{bar.advantage:.2f}×", (max(bar.advantage, 1), place),
                      xytext=(6, 0), textcoords="offset points", va="center", color=INK)
    places = range(len(comparisons))

    ends = [1, *(bar.advantage for bar in comparisons)]
    ticks = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axes.set_xlim(min(ends) / 1.2, max(ends) * 1.6)
    axes.set_xlabel("Times better; left of 1× pgkeeper loses")
    axes.set_yticks(places, [f"{bar.work}, against {bar.rival}" for bar in comparisons])
    axes.invert_yaxis()
    axes.minorticks_off()
    axes.tick_params(axis="y", length=0)
    axes.axvline(1, color=INK, linewidth=1)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(file, facecolor="white", metadata={"Date": None})
