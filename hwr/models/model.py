"""A model, and the directory that holds it. docs/architecture.md gives the format."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hwr.arrays import BARELY_POSSIBLE, Floats
from hwr.errors import HwrError
from hwr.files import PathLike, read_bytes, read_text, replacing, write_lines
from hwr.models.gmm import Gmm
from hwr.models.network import Network
from hwr.search.bound import Relaxation, keep_contexts, relax
from hwr.search.topology import ENTER, LEAVE, SKIP, STEP, Topology, penalise_skips
from hwr.settings import FrontEnd
from hwr.text.script import Script
from hwr.text.units import Units

FORMAT = 2
MAX_ARRAY_BYTES = 2 << 30

Kind = Literal["gmm", "dnn", "ctc"]

# How much a log score counts against a word's log weight (an HMM's frames overlap, so their scores overstate the
# evidence), and the default beam in those scaled units.
SCALES: dict[Kind, float] = {"gmm": 0.05, "dnn": 0.1, "ctc": 1.0}
BEAMS: dict[Kind, float] = {"gmm": 24.0, "dnn": 22.0, "ctc": 22.0}
# A GMM's log densities differ by so much that learnt skips would be nearly free, and long words would match anything.
SKIP_PENALTY = 30.0


class _Description(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    format: int
    kind: Kind
    units: tuple[str, ...]
    script: Script | None = None
    width: int = Field(gt=0)
    features: FrontEnd | None
    network: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Model:
    kind: Kind
    units: Units
    topology: Topology
    scorer: Gmm | Network
    width: int  # of its features
    front_end: FrontEnd | None  # None if it was trained on features from elsewhere
    network: dict[str, Any] = field(default_factory=dict)  # the settings that its torch network is rebuilt from

    @cached_property
    def relaxation(self) -> Relaxation:
        return relax(self.topology)

    @cached_property
    def tight_relaxation(self) -> Relaxation | None:
        """None unless states are tied."""
        tied = self.kind != "ctc" and len(self.topology.chain_unit) > self.topology.units
        return keep_contexts(self.topology) if tied else None

    @cached_property
    def states(self) -> int:
        return self.topology.states

    def scores(self, features: Floats) -> Floats:
        """(frames or steps, states): log scores."""
        if features.shape[1] != self.width:
            raise HwrError(f"the features have {features.shape[1]} dimensions, but the model reads {self.width}.")
        return self.checked(self.scorer.scores(features))

    def checked(self, scores: Floats) -> Floats:
        """Scores from anywhere, fit for the kernels, which take their shape and finiteness on trust."""
        if scores.ndim != 2 or scores.shape[1] != self.states or not len(scores):
            raise HwrError(f"the scores have shape {scores.shape}, but the model needs (frames, {self.states} states).")
        if not scores.max() < 1e15:
            raise HwrError("the scores hold NaN or infinity. They must be logs of probabilities or densities.")
        return scores if scores.min() > -1e15 else np.maximum(scores, np.float32(-1e15))

    def for_network(self) -> "Model":
        """With the kind and topology that a network on the same states decodes with."""
        if self.kind != "gmm":
            return self
        return replace(self, kind="dnn", topology=penalise_skips(self.topology, -SKIP_PENALTY))

    def save(self, folder: Path) -> None:
        arrays = self.topology._asdict()
        if isinstance(self.scorer, Gmm):
            arrays |= {each.name: getattr(self.scorer, each.name) for each in fields(Gmm)}
        else:
            with replacing(folder / "network.onnx") as partial:
                partial.write_bytes(self.scorer.onnx)
        with replacing(folder / "arrays.npz") as partial, partial.open("wb") as file:
            np.savez_compressed(file, **arrays)
        description = _Description(
            format=FORMAT,
            kind=self.kind,
            units=self.units.symbols,
            script=self.units.script,
            width=self.width,
            features=self.front_end,
            network=self.network,
        )
        write_lines(folder / "model.json", [description.model_dump_json(indent=1)])

    @staticmethod
    def files(folder: Path) -> list[Path]:
        """What a step depends on when it reads a model."""
        return [folder / "model.json", folder / "arrays.npz", *folder.glob("network.onnx")]

    @staticmethod
    def load(path: PathLike) -> "Model":
        folder = Path(path)
        about = _read_description(folder / "model.json")
        arrays = read_arrays(folder / "arrays.npz")
        try:
            topology = Topology(*(np.ascontiguousarray(arrays[name]) for name in Topology._fields))
            _check_topology(topology, len(about.units))
            if about.kind == "gmm":
                scorer: Gmm | Network = _checked_gmm(arrays, topology.states, about.width)
            else:
                scorer = Network(read_bytes(folder / "network.onnx"), str(folder / "network.onnx"))
        except (KeyError, IndexError, TypeError, _Damaged):
            raise HwrError(f"{folder / 'arrays.npz'}: the arrays do not fit each other or model.json.") from None
        units = Units(about.units, about.script)
        return Model(about.kind, units, topology, scorer, about.width, about.features, about.network)


class _Damaged(Exception):
    pass


def _read_description(path: Path) -> _Description:
    if not path.is_file():
        raise HwrError(f"{path.parent}: this is not a model directory: it has no model.json.")
    try:
        record = json.loads(read_text(path))
        if isinstance(record, dict) and isinstance(version := record.get("format"), int) and version > FORMAT:
            raise HwrError(f"{path}: the model has format {version}, and this hwr reads up to {FORMAT}. Upgrade hwr.")
        return _Description.model_validate(record)
    except (json.JSONDecodeError, RecursionError) as error:
        raise HwrError(f"{path}: this is not JSON: {error}.") from None
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise HwrError(f"{path}: {'; '.join(faults)}.") from None


def read_arrays(path: Path) -> dict[str, Any]:
    data = read_bytes(path)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_ARRAY_BYTES:
                raise ValueError(f"it unpacks to over {MAX_ARRAY_BYTES >> 30} GiB")
        return dict(np.load(io.BytesIO(data), allow_pickle=False))
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise HwrError(f"{path}: the file is damaged or cut short ({error}).") from None


def _require(*conditions: Any) -> None:
    if not all(conditions):
        raise _Damaged


def _check_topology(topology: Topology, units: int) -> None:
    """The kernels do not check their indices."""
    left, right, chain_of, chain_unit, chain_start, link_state, weights = topology
    _require(*(array.dtype == np.int32 and array.size and array.min() >= 0 for array in topology[:-1]))
    _require(left.shape == right.shape == (units, units + 1), chain_of.ndim == 3, len(chain_of) == units)
    _require(left.max() < chain_of.shape[1], right.max() < chain_of.shape[2], chain_of.max() < len(chain_unit))
    _require(chain_unit.ndim == link_state.ndim == 1, np.array_equal(np.unique(chain_unit), np.arange(units)))
    _require(chain_start.shape == (len(chain_unit) + 1,), chain_start[0] == 0, chain_start[-1] == len(link_state))
    _require((np.diff(chain_start) > 0).all(), weights.dtype == np.float32, weights.shape == (len(link_state), 5))
    allowed, remaining = weights > BARELY_POSSIBLE, topology.link_remaining
    _require(np.isfinite(weights).all(), not allowed[topology.link_position > 1, ENTER].any())
    _require(
        not any(
            allowed[where, move].any()
            for move, where in ((STEP, remaining < 1), (SKIP, remaining < 2), (LEAVE, remaining > 1))
        )
    )


def _checked_gmm(arrays: dict[str, Any], states: int, width: int) -> Gmm:
    gmm = Gmm(*(np.asarray(arrays[each.name], np.float32) for each in fields(Gmm)))
    _require(gmm.centre.shape == gmm.spread.shape == (width,), gmm.weights.ndim == 2, len(gmm.weights) == states)
    _require(gmm.means.shape == gmm.variances.shape == (*gmm.weights.shape, width), gmm.means.size)
    _require(
        (gmm.variances > 0).all(), (gmm.spread > 0).all(), (gmm.weights[:, 0] > 0).all(), np.isfinite(gmm.means).all()
    )
    return gmm
