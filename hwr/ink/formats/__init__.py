"""Ink files: a module a format, behind one function."""

import re
from pathlib import Path

from hwr.errors import HwrError
from hwr.files import PathLike, read_bytes
from hwr.ink.formats import jsonl, unipen
from hwr.ink.ink import Sample

_UNIPEN_KEYWORD = re.compile(rb"^(\xef\xbb\xbf)?\.[A-Z_]{2,}\s", re.MULTILINE)


def read_ink(path: PathLike) -> list[Sample]:
    """The samples of a JSON Lines or UNIPEN file."""
    path = Path(path)
    is_json = path.suffix.lower() in (".jsonl", ".ndjson", ".json")
    samples = unipen.read(path) if not is_json and _UNIPEN_KEYWORD.search(read_bytes(path)) else jsonl.read(path)
    if not samples:
        raise HwrError(f"{path}: the file holds no samples.")
    return samples
