"""A lang directory: units.txt, and the lexicons that the units have been checked to spell."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from hwr.arrays import Ints
from hwr.data.directory import DataDir
from hwr.errors import refuse
from hwr.jobs.step import Step, run_step
from hwr.text.lexicon import Lexicon, spell
from hwr.text.units import Units, describe_character


def prepare_lang(data: Path, lexicons: Sequence[Path], out: Path) -> None:
    """The units are the characters of the training transcripts. Lexicon NAME.txt is copied to lexicons/NAME.txt."""

    def body(step: Step) -> None:
        units = Units.of(DataDir(data).text.values())
        units.write(step.staging / "units.txt")
        (step.staging / "lexicons").mkdir()
        for path in lexicons:
            spell(Lexicon.load(path), units)
            shutil.copyfile(path, step.staging / "lexicons" / f"{path.stem}.txt")

    run_step("lang", out, body, inputs=[data / "text", *lexicons], settings={"names": [path.stem for path in lexicons]})


def encode_transcripts(data: DataDir, units: Units) -> Mapping[str, Ints]:
    """Each transcript in units. Samples with one text share one array."""
    encoded = {text: units.encode(text) for text in set(data.text.values())}
    if units.missing("".join(encoded)):
        refuse(
            [
                f'{data.path / "text"}: sample {key}: "{text}" holds {describe_character(missing[0])}, '
                "which no unit spells. Remove it, or add it to units.txt."
                for key, text in data.text.items()
                if (missing := units.missing(text))
            ]
        )
    return {key: encoded[text] for key, text in data.text.items()}
