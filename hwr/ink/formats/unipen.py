"""UNIPEN 1.0: keyword lines, blocks of points, and segments that label ranges of those blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from hwr.arrays import Floats
from hwr.errors import HwrError, refuse
from hwr.files import read_bytes
from hwr.ink.ink import Ink, Sample

MAX_INCLUDE_DEPTH = 16
MAX_INCLUDES = 1000

_KEYWORD = re.compile(r"\n\.([A-Z][A-Z_]*)")
_SEGMENT = re.compile(r'\s*(\S+)(?:\s+([^\s"]+))?(?:\s+([^\s"]+))?\s*(?:"(.*)")?\s*', re.DOTALL)
_RANGE = re.compile(r"(\d{1,9})(?::(\d{1,9}))?(?:-(\d{1,9})(?::(\d{1,9}))?)?")


@dataclass(frozen=True)
class Statement:
    """A keyword and the text up to the next one."""

    keyword: str
    body: str
    path: Path
    source: str
    offset: int

    @property
    def place(self) -> str:
        line = self.source.count("\n", 0, self.offset) + 1
        return f"{self.path}:{line}"


@dataclass(frozen=True)
class Block:
    """The points under one .PEN_DOWN or .PEN_UP, parsed when first needed."""

    statement: Statement
    channels: tuple[str, ...]

    @cached_property
    def points(self) -> Floats:
        try:
            table = np.array(self.statement.body.split(), np.float64).reshape(-1, len(self.channels))
            table = table[:, [self.channels.index(name) for name in "XY"]]
        except ValueError:
            raise HwrError(
                f"{self.statement.place}: each point of this block must be the numbers "
                f"{' '.join(self.channels)}, as .COORD says, X and Y among them."
            ) from None
        table[:, 1] = 0 - table[:, 1]
        return table


@dataclass(frozen=True)
class Segment:
    statement: Statement
    level: str
    ranges: str
    quality: str
    label: str | None
    writer: str | None
    blocks: list[Block]  # those of its set, which its ranges count

    def strokes(self) -> list[Floats]:
        """The pen-down points in the segment's ranges, with y turned to point down."""
        strokes = []
        for part in self.ranges.split(","):
            if not (match := _RANGE.fullmatch(part)):
                raise HwrError(f'{self.statement.place}: "{part}" is not a range such as 7, 0-14 or 3:5-4:20.')
            first, first_point, last, last_point = (None if n is None else int(n) for n in match.groups())
            assert first is not None
            if last is None:
                last, last_point = first, first_point
            if not first <= last < len(self.blocks):
                raise HwrError(
                    f"{self.statement.place}: the range {part} is not within the {len(self.blocks)} blocks of points."
                )
            for index in range(first, last + 1):
                if self.blocks[index].statement.keyword == "PEN_DOWN":
                    end = last_point + 1 if index == last and last_point is not None else None
                    strokes.append(self.blocks[index].points[first_point if index == first else 0 : end])
        return [stroke for stroke in strokes if len(stroke)]


@dataclass
class Document:
    blocks: list[Block] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    hierarchy: list[str] = field(default_factory=list)
    last_writer: str | None = None


def statements(path: Path) -> Iterator[Statement]:
    """The statements of a file, with those of the files that it includes in their place."""
    budget = iter(range(MAX_INCLUDES))

    def walk(path: Path, parents: tuple[Path, ...]) -> Iterator[Statement]:
        source = "\n" + read_bytes(path).removeprefix(b"\xef\xbb\xbf").decode("latin-1")
        matches = list(_KEYWORD.finditer(source))
        for match, end in zip(matches, [m.start() for m in matches[1:]] + [len(source)], strict=False):
            statement = Statement(match[1], source[match.end() : end], path, source, match.start())
            if statement.keyword != "INCLUDE":
                yield statement
                continue
            target = _included(statement)
            if target.resolve() in parents:
                raise HwrError(f"{statement.place}: {target.name} includes itself, directly or through others.")
            if len(parents) > MAX_INCLUDE_DEPTH or next(budget, None) is None:
                raise HwrError(
                    f"{statement.place}: the limit is {MAX_INCLUDES} includes, nested {MAX_INCLUDE_DEPTH} deep."
                )
            yield from walk(target, (*parents, target.resolve()))

    return walk(path, (path.resolve(),))


def _included(statement: Statement) -> Path:
    name = statement.body.strip().strip('"')
    roots = [folder / "include" for folder in statement.path.absolute().parents]
    for folder in (*roots, statement.path.parent):
        if "\0" not in name and len(name) < 256 and (folder / name).is_file():
            return folder / name
    raise HwrError(f'{statement.place}: "{name[:256]}" is neither in an include/ folder above this file nor beside it.')


def parse(path: Path) -> Document:
    document = Document()
    blocks: list[Block] = []
    channels: tuple[str, ...] = ("X", "Y")
    for statement in statements(path):
        match statement.keyword:
            case "PEN_DOWN" | "PEN_UP" if statement.body.strip():
                blocks.append(Block(statement, channels))
                document.blocks.append(blocks[-1])
            case "START_SET" if blocks and any(segment.blocks is blocks for segment in document.segments[-1:]):
                blocks = []  # a file that labels each set as it goes counts the blocks of each from 0
            case "COORD":
                channels = tuple(statement.body.upper().split())
            case "HIERARCHY":
                document.hierarchy = statement.body.split()
            case "WRITER_ID":
                document.last_writer = " ".join(statement.body.split())
            case "SEGMENT":
                if not (parts := _SEGMENT.fullmatch(statement.body)):
                    raise HwrError(f'{statement.place}: a segment must read: .SEGMENT WORD 0-5 OK "label"')
                label = parts[4] and re.sub(r'\\(["\\])', r"\1", parts[4])
                segment = Segment(
                    statement, parts[1], parts[2] or "?", parts[3] or "?", label, document.last_writer, blocks
                )
                document.segments.append(segment)
    return document


def read(path: Path) -> list[Sample]:
    """A sample for each word, or else each segment of the highest level; with no segments, one sample."""
    document = parse(path)
    if not document.segments:
        strokes = [block.points for block in document.blocks if block.statement.keyword == "PEN_DOWN"]
        return [Sample(path.stem, _ink(strokes, path), writer=document.last_writer)]
    levels = [segment.level for segment in document.segments]
    level = next(name for name in ("WORD", *document.hierarchy, levels[0]) if name in levels)
    samples, faults = [], []
    for index, segment in enumerate(segment for segment in document.segments if segment.level == level):
        try:
            ink = _ink(segment.strokes(), segment.statement)
            samples.append(Sample(f"{path.stem}-{index}", ink, segment.label, segment.writer or document.last_writer))
        except HwrError as error:
            faults.append(str(error))
    refuse(faults)
    return samples


def _ink(strokes: list[Floats], origin: Path | Statement) -> Ink:
    try:
        return Ink.from_strokes(strokes)
    except HwrError as error:
        raise HwrError(f"{origin if isinstance(origin, Path) else origin.place}: {error}") from None
