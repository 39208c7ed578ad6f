"""Draws groups of speed-ups as an SVG bar chart, on a logarithmic axis around 1."""
import math
import statistics
from xml.sax.saxutils import escape

WIDTH, LEFT, RIGHT, TOP, ROW = 720, 190, 670, 52, 18
FASTER, SLOWER, INK, GRID = "#2b6cb0", "#c05621", "#1a202c", "#d9dee5"


def text(x: float, y: float, words: str, anchor: str = "start", weight: str = "normal") -> str:
    return (f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-weight="{weight}">'
            f"{escape(words)}</text>")


def draw(groups: dict[str, dict[str, float]]) -> str:
    ratios = [ratio for group in groups.values() for ratio in group.values()]
    low = math.floor(math.log2(min(1, *ratios)))
    high = math.ceil(math.log2(max(2, *ratios)))
    height = TOP + ROW * (len(ratios) + 2 * len(groups))

    def x_of(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(ratio) - low) / (high - low)

    parts = [text(10, 20, "Speed-up over Intel's CPU runtime", weight="bold")]
    for power in range(low, high + 1):
        x = x_of(2.0**power)
        color = GRID if power else INK
        parts.append(f'<path d="M{x:.0f} {TOP - 6}V{height - 8}" stroke="{color}"/>')
        parts.append(text(x, TOP - 12, f"{2.0**power:g}×", "middle"))

    y = TOP
    for title, group in groups.items():
        y += ROW
        mean = statistics.geometric_mean(group.values())
        parts.append(text(10, y - 5, f"{title}: {mean:.1f}×", weight="bold"))
        for name, ratio in group.items():
            start, end = sorted((x_of(1), x_of(ratio)))
            parts.append(f'<rect x="{start:.0f}" y="{y + 2}" width="{end - start:.0f}" '
                         f'height="{ROW - 5}" fill="{FASTER if ratio >= 1 else SLOWER}"/>')
            y += ROW
            parts += [text(LEFT - 10, y - 5, name, "end"), text(end + 5, y - 5, f"{ratio:.1f}")]
        y += ROW

    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'font-family="sans-serif" font-size="12" fill="{INK}">',
        '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])
