"""The time to finish the backlog, as bars in SVG.

A page's theme need not be the browser's, so the chart brings its own background.
"""

from figures import title
from setups import MODES

WIDTH, MARGIN, ROW, BAR = 720, 20, 24, 16
BARS_START, LONGEST_BAR = 220, 420
PAPER, INK, FAINT, ALARM = "#f6f8fa", "#1f2328", "#59636e", "#cf222e"
DEFAULT_MODE, OTHER_MODE, NO_MODE = "#0969da", "#80b6f2", "#9aa4af"


def _text(x, y, words, fill=INK, size=13, bold=False):
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x:.0f}" y="{y}" fill="{fill}" font-size="{size}"{weight}>{words}</text>'


def _row(y, setup, figures, longest):
    is_default = setup == "auto"
    name = f"spark-gang, {setup}" if setup in MODES else title(setup)
    yield _text(MARGIN + 12, y, name + " (default)" * is_default, bold=is_default)
    if figures.deadlocked:
        words = f"Deadlock: {figures.finished} of {figures.jobs} jobs finished"
        yield _text(BARS_START, y, words, ALARM)
        return
    length = LONGEST_BAR * figures.seconds / longest
    fill = DEFAULT_MODE if is_default else OTHER_MODE if setup in MODES else NO_MODE
    yield f'<rect x="{BARS_START}" y="{y - 13}" width="{length:.0f}" height="{BAR}" fill="{fill}"/>'
    yield _text(BARS_START + length + 8, y, f"{figures.seconds:.0f} s", bold=is_default)


def svg(results):
    """`results` has the Figures of each scheduler and setup."""
    runs = [figures for setups in results.values() for figures in setups.values()]
    longest = max((figures.seconds for figures in runs if not figures.deadlocked), default=0)
    heading = f"Time to finish a backlog of {runs[0].jobs} Spark jobs"
    parts = [
        _text(MARGIN, 32, heading, size=16, bold=True),
        _text(MARGIN, 52, "Real schedulers, simulated nodes and jobs. Shorter is better.", FAINT),
    ]
    y = 52
    for scheduler, setups in results.items():
        y += ROW + 10
        parts.append(_text(MARGIN, y, scheduler, size=14, bold=True))
        for setup, figures in setups.items():
            y += ROW
            parts += _row(y, setup, figures, longest)
    size = f'width="{WIDTH}" height="{y + MARGIN}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {y + MARGIN}"'
        ' role="img" font-family="Helvetica, Arial, sans-serif">',
        f"<title>{heading}</title>",
        f'<rect {size} rx="8" fill="{PAPER}"/>',
        *parts,
        "</svg>\n",
    ]
    return "\n".join(lines)
