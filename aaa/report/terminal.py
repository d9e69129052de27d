"""Numbers and tables as plain text."""

import textwrap
from collections.abc import Sequence

from aaa.report.resampling import Estimate
from aaa.report.visible import one_line


def percent(value: float) -> str:
    return f"{100 * value:z.2f}"


def interval(estimate: Estimate) -> str:
    return f"{100 * estimate.low:z.1f} to {100 * estimate.high:z.1f}"


def with_interval(estimate: Estimate) -> str:
    return f"{percent(estimate.value)} ({interval(estimate)})"


def cells(estimate: Estimate | None) -> list[str]:
    return [percent(estimate.value), interval(estimate)] if estimate else ["-", "-"]


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def table(rows: Sequence[Sequence[str]], align: str, width: int) -> str:
    """Columns under a ruled header. `align` has "<" or ">" for each; a last "<" column wraps to `width`."""
    rows = [list(map(one_line, row)) for row in rows]
    sizes = [max(len(row[index]) for row in rows) for index in range(len(align))]
    indent = sum(sizes[:-1]) + 2 * (len(sizes) - 1)
    if align[-1] == "<":
        sizes[-1] = min(sizes[-1], max(24, width - indent))
    lines = []
    for row in [rows[0], ["-" * size for size in sizes], *rows[1:]]:
        first, *rest = textwrap.wrap(row[-1], sizes[-1]) or [""]
        cells = zip([*row[:-1], first], align, sizes, strict=True)
        lines.append("  ".join(f"{cell:{side}{size}}" for cell, side, size in cells).rstrip())
        lines.extend(" " * indent + line for line in rest)
    return "\n".join(lines)
