"""JSON Lines, the project's own format: a sample a line."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from hwr.errors import HwrError, refuse
from hwr.files import numbered_lines, write_lines
from hwr.ink.ink import Ink, Sample


def read(path: Path) -> list[Sample]:
    samples, faults = [], []
    for index, (number, line) in enumerate(numbered_lines(path)):
        try:
            samples.append(_sample(json.loads(line), f"{path.stem}-{index}"))
        except HwrError as error:
            faults.append(f"{path}:{number}: {error}")
        except json.JSONDecodeError as error:
            faults.append(f"{path}:{number}:{error.colno}: not JSON ({error.msg}). Each line must be one whole sample.")
        except (RecursionError, ValueError):
            faults.append(f"{path}:{number}: the JSON is nested too deeply, or a number in it is too long.")
    refuse(faults)
    return samples


def _sample(record: Any, default_id: str) -> Sample:
    if not isinstance(record, dict) or "strokes" not in record:
        raise HwrError('a sample must be an object with "strokes": {"strokes": [[[x, y], ...], ...]}.')
    name, text, writer = (_label(record, key) for key in ("id", "text", "writer"))
    return Sample(name or default_id, Ink.from_strokes(record["strokes"]), text, writer)


def _label(record: dict[str, Any], key: str) -> str | None:
    value = record.get(key)
    if value is not None and type(value) not in (str, int):
        raise HwrError(f'"{key}" must be a string.')
    if isinstance(value, str) and any("\ud800" <= character <= "\udfff" for character in value):
        raise HwrError(f'"{key}" holds half of a surrogate pair, which is not a character.')
    return None if value is None else str(value)


def write(path: Path, samples: Iterable[Sample]) -> None:
    write_lines(path, (json.dumps(_record(sample), ensure_ascii=False) for sample in samples))


def _record(sample: Sample) -> dict[str, Any]:
    ink = sample.ink
    table = ink.points if ink.times is None else np.column_stack([ink.points, ink.times])
    labels = {"id": sample.id, "writer": sample.writer, "text": sample.text}
    strokes = [stroke.tolist() for stroke in np.split(table, ink.starts[1:-1])]
    return {key: value for key, value in labels.items() if value is not None} | {"strokes": strokes}
