"""A network in ONNX form as a scorer: (1, frames, width) in, (1, steps, states) out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hwr.arrays import Floats
from hwr.errors import HwrError

STRIDE = 4  # frames for each output of a sequence network
PADDING = 4  # empty frames before and after the ink, so that even a dot has room for a label


@dataclass(frozen=True, eq=False)
class Network:
    onnx: bytes
    name: str = "the network"  # for messages

    @cached_property
    def _session(self) -> tuple[Any, str]:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # a word is too small a job to share out
        options.log_severity_level = 4
        session = onnxruntime.InferenceSession(self.onnx, options, ["CPUExecutionProvider"])
        return session, session.get_inputs()[0].name

    def scores(self, features: Floats) -> Floats:
        try:
            session, name = self._session
            scores = np.asarray(session.run(None, {name: features[None]})[0])
        except Exception as error:  # onnxruntime's errors have no common base
            raise HwrError(f"{self.name} does not run on features of shape {(1, *features.shape)}: {error}") from None
        if scores.ndim != 3 or len(scores) != 1:
            raise HwrError(f"{self.name} gives scores of shape {scores.shape}, not (1, frames, states).")
        return np.asarray(scores[0], np.float32)
