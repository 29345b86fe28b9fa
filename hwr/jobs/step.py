"""A step's outputs appear whole or not at all, and are made again only when what they come from has changed."""

import ast
import hashlib
import json
import os
import re
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hwr.errors import HwrError
from hwr.files import write_lines

_PACKAGE = Path(__file__).parent.parent
# Settings enter a manifest by value, and the others cannot change a result.
_HASHED = re.compile(r"hwr\.(?!settings|errors|jobs|cli)")

Stamps = dict[str, dict[str, Any]]


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Step:
    """What the body of a step works with."""

    def __init__(self, name: str, out: Path) -> None:
        self.name = name
        self.out = out
        self.staging = out / ".steps" / f"{name}.partial"  # outputs go here, and move to `out` on success
        self.scratch = out / ".steps" / f"{name}.scratch"  # outlives a crash, for as long as the inputs stay the same
        self.logs = out / "log"

    def log(self, message: str, show: bool = False) -> None:
        with (self.logs / f"{self.name}.log").open("a", encoding="utf-8") as file:
            print(message, file=file)
        if show:
            say(f"  {message}")


def run_step(
    name: str, out: Path, body: Callable[[Step], None], *, inputs: Iterable[Path], settings: Mapping[str, Any]
) -> bool:
    """Run `body` unless the same code made the outputs in `out` from the same inputs and settings. True if it ran."""
    step = Step(name, out)
    manifest = out / ".steps" / f"{name}.json"
    manifest.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(manifest.with_suffix(".lock"), timeout=0):
            return _run(step, manifest, body, list(inputs), settings)
    except Timeout:
        raise HwrError(f"{out}: another run is doing {name} here. Wait for it, or use another work folder.") from None


def _run(
    step: Step, manifest: Path, body: Callable[[Step], None], inputs: list[Path], settings: Mapping[str, Any]
) -> bool:
    old = _read_manifest(manifest)
    stamps = _stamps(inputs, step.out, old.get("inputs", {}))
    settings = json.loads(json.dumps(settings, default=lambda section: section.model_dump(mode="json")))
    code = code_hash(Path(body.__code__.co_filename))
    key = _digest(json.dumps([[stamp["sha256"] for stamp in stamps.values()], settings, code], sort_keys=True).encode())
    if old.get("key") == key and _intact(step.out, old["outputs"]):
        say(f"{step.out}: {step.name} is up to date")
        return False
    say(f"{step.out}: {step.name}")
    _prepare(step, key)
    began = time.monotonic()
    step.log(f"# {shlex.join(sys.argv)}\n# started {datetime.now().astimezone():%F %T %z}")
    try:
        body(step)
    except BaseException as error:
        step.log(f"# failed after {time.monotonic() - began:.1f} s: {type(error).__name__}: {error}")
        shutil.rmtree(step.staging, ignore_errors=True)
        raise
    manifest.unlink(missing_ok=True)
    outputs = _stamps(_publish(step, old.get("outputs", {})), step.out, {})
    seconds = round(time.monotonic() - began, 1)
    record = {"key": key, "settings": settings, "code": code, "inputs": stamps, "outputs": outputs, "seconds": seconds}
    write_lines(manifest, [json.dumps(record, indent=1)])
    shutil.rmtree(step.scratch)
    step.log(f"# finished in {seconds} s, exit code 0")
    return True


def _read_manifest(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}


def _prepare(step: Step, key: str) -> None:
    shutil.rmtree(step.staging, ignore_errors=True)
    step.staging.mkdir()
    step.logs.mkdir(exist_ok=True)
    if not (step.scratch / key).exists():
        shutil.rmtree(step.scratch, ignore_errors=True)
        step.scratch.mkdir()
        (step.scratch / key).touch()
        for log in step.logs.glob(f"{step.name}.*log"):
            log.unlink()


def _publish(step: Step, old: Stamps) -> list[Path]:
    names = sorted(path.relative_to(step.staging) for path in step.staging.rglob("*") if path.is_file())
    for name in old:
        if Path(name) not in names and (step.out / name).resolve().is_relative_to(step.out.resolve()):
            (step.out / name).unlink(missing_ok=True)
    for path in names:
        (step.out / path).parent.mkdir(parents=True, exist_ok=True)
        (step.staging / path).replace(step.out / path)
    shutil.rmtree(step.staging)
    return [step.out / name for name in names]


def _stamps(paths: Iterable[Path], base: Path, known: Stamps) -> Stamps:
    """The hash of each file. One whose size and times are as recorded is not read again."""
    stamps = {}
    for path in paths:
        name = os.path.relpath(path, base)
        try:
            status = path.stat()
            stamp = {"stat": [status.st_size, status.st_mtime_ns, status.st_ctime_ns]}
            if known.get(name, {}).get("stat") == stamp["stat"]:
                stamps[name] = known[name]
                continue
            with path.open("rb") as file:
                stamps[name] = {**stamp, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}
        except OSError as error:
            raise HwrError(f"{path}: cannot be read: {error.strerror}. Has the stage that makes it run?") from None
    return stamps


def _intact(out: Path, stamps: Stamps, required: bool = True) -> bool:
    present = [path for name in stamps if (path := Path(os.path.normpath(out / name))).is_file()]
    if required and len(present) < len(stamps):
        return False
    return all(stamp["sha256"] == stamps[name]["sha256"] for name, stamp in _stamps(present, out, stamps).items())


def is_current(out: Path, name: str) -> bool:
    """Whether a step's outputs are whole and its inputs unchanged, and likewise for the steps that made those."""
    verdicts: dict[Path, bool] = {}

    def check(manifest: Path) -> bool:
        if manifest not in verdicts:
            verdicts[manifest] = True  # while it is being checked
            folder, record = manifest.parent.parent, _read_manifest(manifest)
            paths = {Path(os.path.normpath(folder / name)) for name in record.get("inputs", ())}
            makers = (
                other
                for parent in {path.parent for path in paths}
                for other in parent.glob(".steps/*.json")
                if paths & {parent / name for name in _read_manifest(other).get("outputs", ())}
            )
            whole = bool(record) and _intact(folder, record["outputs"]) and _intact(folder, record["inputs"], False)
            verdicts[manifest] = whole and all(map(check, makers))
        return verdicts[manifest]

    return check(out.absolute() / ".steps" / f"{name}.json")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def code_hash(source: Path) -> str:
    """A hash of a Python file and of every hwr module that it imports, directly or not."""
    hashes: dict[Path, str] = {}
    pending = [source]
    while pending:
        path = pending.pop()
        if path in hashes or not path.is_file():
            continue
        code = path.read_bytes()
        hashes[path] = _digest(code)
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.ImportFrom) and node.module and _HASHED.match(node.module):
                stem = _PACKAGE.joinpath(*node.module.split(".")[1:])
                pending += [stem.with_suffix(".py"), stem / "__init__.py"]
                pending += [stem / f"{alias.name}.py" for alias in node.names]
    return _digest("".join(sorted(hashes.values())).encode())
