"""The step that trains a sequence model, straight from ink and transcripts."""

from pathlib import Path

from hwr.data.directory import DataDir
from hwr.errors import HwrError
from hwr.jobs.pool import Pool
from hwr.jobs.step import Step, run_step
from hwr.models.model import Model
from hwr.settings import Ctc, Settings
from hwr.text.units import Units


def train_ctc(
    data: Path, dev: Path, lang: Path, out: Path, settings: Settings, pool: Pool, start: Path | None = None
) -> None:
    """Samples too short for their labels are left out, and named in too_short.txt.

    `start` is a sequence model to go on from. Its features and sizes then replace those of the settings, and
    its second look stays unless that is set.
    """
    corpus, held_out = DataDir(data), DataDir(dev)
    if origin := Model.load(start) if start else None:
        if origin.kind != "ctc" or not origin.front_end or not origin.network:
            raise HwrError(f"{start}: training can go on only from a sequence model that hwr trained, such as exp/ctc.")
        sizes = {name: origin.network.get(name) for name in ("encoder", "hidden", "layers")}
        own = {"second_look": origin.network.get("second_look", False)} | settings.ctc.model_dump(exclude_unset=True)
        changes = {"ctc": Ctc.model_validate(own | sizes), "ctc_features": origin.front_end}
        settings = settings.model_copy(update=changes)

    def work(step: Step, pool: Pool) -> None:
        from hwr.training.fitting import fit_sequence_model  # here, so that a step which is up to date needs no torch

        origin = Model.load(start) if start else None
        fit_sequence_model(corpus, held_out, Units.load(lang), origin, settings, step, pool).save(step.staging)

    used = {name: getattr(settings, name) for name in ("ctc_features", "ctc", "distort", "train")}
    inputs = [*corpus.files("ink"), *held_out.files("ink"), *Units.files(lang), *(Model.files(start) if start else ())]
    run_step("train", out, lambda step: pool.alone(step, work), inputs=inputs, settings=used)
