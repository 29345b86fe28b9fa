"""Every setting, declared once. A --set flag beats the settings file, which beats the default."""

import difflib
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hwr.errors import HwrError, refuse
from hwr.files import read_text


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def _setting(default: Any, description: str, low: float | None = None, high: float | None = None) -> Any:
    return Field(default, description=description, ge=low, le=high)


FeatureSet = Literal["paper16", "pen", "pen_picture", "maps"]


class FrontEnd(Section):
    name: FeatureSet = _setting("paper16", "The feature set.")
    spacing: float = _setting(0.35, "Distance between frames, in ink heights.", 0.1, 2)
    level: bool = _setting(True, "Turn the line of writing level.")
    upright: bool = _setting(True, "Remove slant.")
    late_strokes: bool = _setting(True, "Take late dots and bars out of the pen's path; move other late strokes back.")
    headline: bool = _setting(False, "Find the headline (shirorekha) and take it out of the pen's path.")


class SequenceFrontEnd(FrontEnd):
    name: FeatureSet = _setting("pen_picture", "The sequence model's feature set.")
    spacing: float = _setting(0.45, "Distance between its frames, in ink heights.", 0.1, 2)


class Distortion(Section):
    slant: float = _setting(0.25, "Deviation of the shear, dx/dy.", 0, 1)
    rotation: float = _setting(4.0, "Deviation of the turn, in degrees.", 0, 45)
    stretch: float = _setting(0.17, "Deviation of the log of the width.", 0, 1)
    size: float = _setting(0.12, "Deviation of the log of the size, after normalisation.", 0, 1)
    speed: float = _setting(0.1, "Deviation of the log of the frame spacing.", 0, 1)
    noise: float = _setting(0.12, "Size of a smooth random warp, in ink heights.", 0, 1)
    reorder: float = _setting(0.03, "Chance that a stroke swaps with the next, if they overlap.", 0, 1)
    reverse: float = _setting(0.02, "Chance that a short stroke is drawn backwards.", 0, 1)
    late_dots: float = _setting(0.1, "Chance that a sample's dots and bars all come last.", 0, 1)
    coarse: float = _setting(0.15, "Chance that a sample is thinned and rounded to a pixel grid.", 0, 1)


class Gmm(Section):
    states: int = _setting(10, "States a unit; with by_width, those of a unit of mean width.", 1, 64)
    by_width: bool = _setting(True, "Give wide units more states than narrow ones.")
    skips: bool = _setting(True, "Let a path jump over one state.")
    gaussians: int = _setting(20, "Most Gaussians a state.", 1, 256)
    passes: int = _setting(30, "Passes of re-estimation.", 1, 1000)
    variance_floor: float = _setting(0.1, "Least variance, as a share of the data's.", 1e-6, 1)


class Tying(Section):
    states: int = _setting(1000, "Most tied states. 0 keeps the untied units of the paper.", 0, 100_000)
    min_frames: int = _setting(200, "Least frames a tied state.", 1)
    gaussians: int = _setting(10, "Most Gaussians a tied state.", 1, 256)
    passes: int = _setting(10, "Passes of re-estimation after tying.", 1, 1000)


class Dnn(Section):
    context: int = _setting(4, "Frames on each side of the centre of the window.", 0, 64)
    spread: int = _setting(1, "Frame k of the window lies k × (1 + spread × |k|) away. The paper's is 0.", 0, 16)
    hidden: int = _setting(300, "Width of a hidden layer.", 1, 16384)
    layers: int = _setting(2, "Hidden layers.", 1, 32)
    stride: int = _setting(2, "Frames that share one evaluation of the network. The paper's is 1.", 1, 8)
    epochs: int = _setting(3, "Passes over the training set's frames, with cross-entropy.", 1, 10_000)
    frame_share: float = _setting(0.4, "Share of the frames, drawn anew, that such a pass uses.", 0.001, 1)
    word_epochs: int = _setting(7, "Passes over whole words after those, with lattice-free MMI.", 0, 10_000)
    batch: int = _setting(1400, "Windows a batch.", 2)
    rate: float = _setting(0.002, "Highest learning rate.", 1e-9, 1)
    weight_decay: float = _setting(0.02, "Decay of the weight matrices.", 0, 10)
    distort: bool = _setting(True, "Train on a newly distorted copy in each epoch.")
    realignments: int = _setting(1, "Times that the network aligns the training set again.", 0, 100)


class Ctc(Section):
    encoder: Literal["blstm", "conformer", "picture"] = _setting("blstm", "picture reads single characters from maps.")
    hidden: int = _setting(128, "Width of an LSTM direction, or of the Conformer.", 8, 4096)
    layers: int = _setting(3, "Layers of the encoder.", 1, 64)
    epochs: int = _setting(4, "Passes over the training set.", 1, 10_000)
    batch: int = _setting(6000, "Frames a batch.", 16)
    rate: float = _setting(0.004, "Highest learning rate.", 1e-9, 1)
    weight_decay: float = _setting(0.08, "Decay of the weight matrices.", 0, 10)
    dropout: float = _setting(0.05, "Dropout between layers.", 0, 0.9)
    distort: bool = _setting(True, "Train on a newly distorted copy in each epoch.")
    second_look: bool = _setting(False, "Let the model score a doubtful word's ink again, at other sizes and speeds.")


class LanguageModel(Section):
    subwords: int = _setting(300, "Most subwords, besides the single units.", 0, 60_000)
    order: int = _setting(6, "Subwords in the longest n-gram.", 1, 12)
    ngrams: int = _setting(240_000, "Most n-grams, besides the single subwords.", 0, 50_000_000)
    lone_order: int = _setting(7, "Units in the longest n-gram of the model of lone words.", 1, 12)
    lone_ngrams: int = _setting(400_000, "Most n-grams of that model, besides the single units.", 0, 50_000_000)


class Training(Section):
    seed: int = _setting(0, "Seed of all random choices.", 0, 2**32 - 1)
    parts: int = _setting(4, "Parts of a batch, and so the most cores that a network's training uses.", 1, 256)
    device: Literal["auto", "cpu", "cuda"] = _setting("auto", "Where networks train; auto takes a GPU if there is one.")


class Decoding(Section):
    nbest: int = _setting(5, "Candidates kept for each sample.", 1, 1000)
    beam: float | None = _setting(None, "Width of the search, in scaled log scores. Default: by kind of model.", 0)


class Settings(Section):
    features: FrontEnd = Field(default_factory=FrontEnd)
    gmm: Gmm = Field(default_factory=Gmm)
    tied: Tying = Field(default_factory=Tying)
    dnn: Dnn = Field(default_factory=Dnn)
    ctc_features: SequenceFrontEnd = Field(default_factory=SequenceFrontEnd)
    ctc: Ctc = Field(default_factory=Ctc)
    lm: LanguageModel = Field(default_factory=LanguageModel)
    distort: Distortion = Field(default_factory=Distortion)
    train: Training = Field(default_factory=Training)
    decode: Decoding = Field(default_factory=Decoding)


def describe(settings: Settings) -> Iterator[tuple[str, Any, str]]:
    """Each setting's name, value and description."""
    for name, section in settings:
        for key, field in type(section).model_fields.items():
            yield f"{name}.{key}", getattr(section, key), field.description


def load_settings(conf: Path | None = None, overrides: Sequence[str] | None = None) -> Settings:
    given = [(str(conf), name, value) for name, value in _flatten(read_toml(conf))] if conf else []
    for override in overrides or ():
        name, equals, value = override.partition("=")
        if not equals:
            raise HwrError(f"--set {override}: write it as key=value, such as gmm.states=8.")
        given.append(("--set", name.strip(), value.strip()))
    known = [name for name, _, _ in describe(Settings())]
    tables: dict[str, dict[str, Any]] = {}
    origins, faults = {}, []
    for origin, typed, value in given:
        name = typed.lower().replace("-", "_")
        if name in known:
            section, key = name.split(".")
            tables.setdefault(section, {})[key] = value.lower() if isinstance(value, str) else value
            origins[name] = origin
        else:
            guess = nearest(name, known)
            faults.append(f'{origin}: there is no setting "{typed}". Did you mean {guess}? `hwr settings` lists all.')
    try:
        settings = Settings.model_validate(tables)
    except ValidationError as error:
        for fault in error.errors():
            name = ".".join(map(str, fault["loc"][:2]))
            faults.append(f"{origins[name]}: {name} cannot be {fault['input']!r}. {fault['msg']}.")
    refuse(faults)
    if settings.features.name == "maps" or (settings.ctc_features.name == "maps") != (
        settings.ctc.encoder == "picture"
    ):
        raise HwrError("the features called maps go with one model alone: ctc_features.name=maps ctc.encoder=picture.")
    return settings


def nearest(name: str, known: Sequence[str]) -> str:
    return difflib.get_close_matches(name, known, 1, 0)[0]


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise HwrError(f"{path}: this is not TOML: {error}.") from None


def _flatten(tables: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, table in tables.items():
        if isinstance(table, dict):
            yield from ((f"{name}.{key}", value) for key, value in table.items())
        else:
            yield name, table
