"""hwr init, hwr settings"""

import json
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from hwr.cli.options import Conf, Overrides, new_app
from hwr.errors import refuse
from hwr.files import write_lines

app = new_app()

_FOLDERS = ("recipes", "steps", "local", "conf")


@app.command()
def init(folder: Path) -> None:
    """Write the recipes, with their steps and settings, into a folder."""
    package = Path(__file__).parent.parent
    tree = package / "_tree" if (package / "_tree").is_dir() else package.parent  # a wheel's copy, or the checkout
    sources = [
        path for name in _FOLDERS for path in (tree / name).rglob("*") if path.is_file() and path.suffix != ".pyc"
    ]
    targets = {folder / path.relative_to(tree): path for path in sources}
    changed = [
        target for target, path in targets.items() if target.exists() and target.read_bytes() != path.read_bytes()
    ]
    refuse(
        [
            f"{target}: this differs from hwr's copy and would be lost. Move it, or use a new folder."
            for target in changed
        ]
    )
    for target, path in targets.items():
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
            target.chmod(0o755 if path.read_bytes().startswith(b"#!") else 0o644)
    if not (folder / "path.sh").exists():
        line = f"HWR_PYTHON=${{HWR_PYTHON:-{shlex.quote(sys.executable)}}}"
        write_lines(folder / "path.sh", ["# The Python that has hwr installed.", line])
    print(f"Try: {shlex.quote(str(folder.absolute() / 'recipes/demo/run.sh'))}")


@app.command()
def settings(
    conf: Conf = None,
    overrides: Overrides = None,
    check: Annotated[bool, typer.Option("--check", help="Print nothing but faults.")] = False,
) -> None:
    """List every setting with its value, as a settings file."""
    from hwr.settings import describe, load_settings

    for name, value, description in describe(load_settings(conf, overrides)):
        line = f"# {name} =" if value is None else f"{name} = {json.dumps(value)}"
        if not check:
            print(f"{line:<36}# {description}")
