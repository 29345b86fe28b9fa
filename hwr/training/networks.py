"""The networks. Each takes features, (batch, frames, width), and gives unnormalised log scores of states."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hwr.models.network import PADDING, STRIDE
from hwr.settings import Ctc, Dnn


class Standardise(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def fit(self, features: Tensor) -> None:
        self.mean.copy_(features.mean(0))
        self.scale.copy_(1 / features.std(0, correction=0).clamp(min=1e-3))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) * self.scale


class WindowNetwork(nn.Module):
    """The paper's DNN: a feed-forward network on a window of frames. `body` may be any module of the right widths."""

    window: Tensor
    log_priors: Tensor

    def __init__(self, width: int, states: int, settings: Dnn, body: nn.Module | None = None) -> None:
        super().__init__()
        self.standardise = Standardise(width)
        self.stride = settings.stride
        places = torch.arange(-settings.context, settings.context + 1)
        self.register_buffer("window", places * (1 + settings.spread * places.abs()), persistent=False)
        self.register_buffer("log_priors", torch.zeros(states))
        self.body = body or nn.Sequential(*_layers(width * len(self.window), states, settings))

    def forward(self, features: Tensor) -> Tensor:
        frames = torch.arange(features.shape[1], device=features.device)
        around = torch.minimum((frames[:: self.stride, None] + self.window).clamp(min=0), frames[-1])
        scores: Tensor = self.body(self.standardise(features[0])[around].flatten(1))
        return (scores - self.log_priors)[frames // self.stride][None]


def _layers(width: int, states: int, settings: Dnn) -> Iterator[nn.Module]:
    for _ in range(settings.layers):
        yield from (nn.Linear(width, settings.hidden), nn.ReLU())
        width = settings.hidden
    yield nn.Linear(width, states)


class SequenceNetwork(nn.Module):
    """Convolutions that shorten the sequence, then an encoder that sees all of it."""

    def __init__(self, width: int, states: int, settings: Ctc) -> None:
        super().__init__()
        hidden = settings.hidden
        self.standardise = Standardise(width)
        self.convolutions = nn.Sequential(
            nn.Conv1d(width, 3 * hidden // 4, 4, stride=2, padding=1),
            nn.BatchNorm1d(3 * hidden // 4),
            nn.ReLU(),
            nn.Conv1d(3 * hidden // 4, 3 * hidden // 4, 3, padding=1),
            nn.BatchNorm1d(3 * hidden // 4),
            nn.ReLU(),
            nn.Conv1d(3 * hidden // 4, 3 * hidden // 2, 4, stride=2, padding=1),
            nn.BatchNorm1d(3 * hidden // 2),
            nn.ReLU(),
        )
        self.encoder = (_Blstm if settings.encoder == "blstm" else _Conformer)(3 * hidden // 2, settings)
        self.output = nn.Linear(self.encoder.width, states)

    @staticmethod
    def steps(frames: Any) -> Any:
        """The number of outputs for so many frames."""
        return (frames + 2 * PADDING) // STRIDE

    def forward(self, features: Tensor) -> Tensor:
        """Shorter samples of a training batch are filled up with the features' mean."""
        padded = functional.pad(self.standardise(features).transpose(1, 2), (PADDING, PADDING))
        return self.output(self.encoder(self.convolutions(padded).permute(2, 0, 1))).transpose(0, 1)  # type: ignore[no-any-return]


class _Blstm(nn.Module):
    def __init__(self, width: int, settings: Ctc) -> None:
        super().__init__()
        self.width = 2 * settings.hidden
        widths = [width] + [self.width] * (settings.layers - 1)
        self.layers = nn.ModuleList(nn.LSTM(each, settings.hidden, bidirectional=True) for each in widths)
        self.norms = nn.ModuleList(nn.LayerNorm(self.width) for _ in widths)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, steps: Tensor) -> Tensor:
        for depth, (layer, norm) in enumerate(zip(self.layers, self.norms, strict=True)):
            encoded = self.dropout(norm(layer(steps)[0]))
            steps = steps + encoded if depth else encoded
        return steps


class _SelfAttention(nn.Module):
    """In place of nn.MultiheadAttention, whose ONNX export fixes the length of the input."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.inward, self.outward = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, query: Tensor, **_: Any) -> tuple[Tensor, None]:
        heads = torch.stack(self.inward(query).chunk(3 * self.heads, 2)).permute(2, 0, 1, 3)
        mixed = functional.scaled_dot_product_attention(heads[:, 0::3], heads[:, 1::3], heads[:, 2::3])
        return self.outward(mixed.permute(2, 0, 1, 3).flatten(2)), None


class _Conformer(nn.Module):
    def __init__(self, width: int, settings: Ctc) -> None:
        from torchaudio.models import Conformer

        super().__init__()
        self.width = settings.hidden // 4 * 4
        self.project = nn.Linear(width, self.width)
        self.layers = Conformer(self.width, 4, 2 * self.width, settings.layers, 15, settings.dropout).conformer_layers
        for layer in self.layers:
            layer.self_attn = _SelfAttention(self.width, 4)

    def forward(self, steps: Tensor) -> Tensor:
        steps = self.project(steps)
        for layer in self.layers:  # without the padding mask, whose length an export would fix
            steps = layer(steps, None)
        return steps
