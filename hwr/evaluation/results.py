"""The results table of a work folder."""

from pathlib import Path

from hwr.evaluation.scoring import COLUMNS
from hwr.files import read_text, write_lines
from hwr.jobs.step import is_current, say

_SYSTEMS = ("mono", "tied", "dnn", "ctc")


def collect_results(work: Path, ink: str) -> str:
    """Save results.tsv from every exp/SYSTEM/decode_SET that is up to date, and return it as aligned text.

    `ink` says what the results were measured on, such as "real" or "generated".
    """
    rows = []
    for path in sorted(work.glob("exp/*/decode_*/scores.tsv"), key=_order):
        if is_current(path.parent, "score"):
            names = [_inert(path.parent.parent.name), _inert(path.parent.name.removeprefix("decode_"))]
            rows += [[*names, *_inert(line).split("\t"), _inert(ink)] for line in read_text(path).splitlines()[1:]]
        else:
            say(f"{path.parent}: left out of the table, because what it was made from has changed")
    table = [["system", "set", *COLUMNS, "ink"], *rows]
    write_lines(work / "results.tsv", map("\t".join, table))
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if i < 3 else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in table
    )


def _order(path: Path) -> tuple[int, Path]:
    system = path.parent.parent.name
    return _SYSTEMS.index(system) if system in _SYSTEMS else len(_SYSTEMS), path


def _inert(cell: str) -> str:
    """A name that a spreadsheet would take for a formula stays text."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell
