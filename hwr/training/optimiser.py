"""Muon for the hidden weight matrices and AdamW for the rest, behind one learning rate.

torch.optim.Muon is not used: it computes in bfloat16, which most CPUs emulate slowly, and refuses convolutions.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from hwr.training.parallel import Map

MOMENTUM = 0.9
BLOCK_ROWS = 128  # a matrix whose rows are a multiple of this, such as an LSTM's four gates, is treated in blocks
HALVED = 256  # any other with more rows is treated in halves, which cost less and which two cores can share


def orthogonalise(matrices: Tensor) -> Tensor:
    """Bring the singular values of each of (n, rows, columns) near 1, by Newton-Schulz steps."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(4):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.mT if tall else x


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], weight_decay: float, run: Map) -> None:
        super().__init__([{"params": list(parameters)}], {"lr": 0.0, "weight_decay": weight_decay})
        self.run = run

    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        matrices = [weights for weights in self.param_groups[0]["params"] if weights.grad is not None]
        for weights in matrices:
            if "momentum" not in self.state[weights]:
                self.state[weights]["momentum"] = torch.zeros_like(weights)
        pieces: list[tuple[Tensor, ...]] = []
        for weights in matrices:
            count = 2 if len(weights) > HALVED and len(weights) % BLOCK_ROWS else 1
            tables = weights.detach(), weights.grad, self.state[weights]["momentum"]
            pieces += zip(*(table.chunk(count) for table in tables), strict=True)
        list(self.run(self._update, sorted(pieces, key=lambda piece: -piece[0].numel())))

    def _update(self, piece: tuple[Tensor, ...]) -> None:
        (group,), (weights, gradient, momentum) = self.param_groups, piece
        momentum.lerp_(gradient, 1 - MOMENTUM)
        rows = len(weights) if len(weights) % BLOCK_ROWS else BLOCK_ROWS
        blocks = gradient.lerp(momentum, MOMENTUM).reshape(len(weights) // rows, rows, -1)
        size = 0.2 * max(blocks.shape[1:]) ** 0.5  # gives the update the root mean square that AdamW's has
        weights.mul_(1 - group["lr"] * group["weight_decay"])
        weights.sub_(orthogonalise(blocks).reshape(weights.shape), alpha=group["lr"] * size)


def optimisers(network: nn.Module, weight_decay: float, run: Map) -> list[torch.optim.Optimizer]:
    """The last matrix is taken to be the output layer, which AdamW trains."""
    hidden = [weights for weights in network.parameters() if weights.ndim > 1][:-1]
    rest = [weights for weights in network.parameters() if all(weights is not other for other in hidden)]
    return [Muon(hidden, weight_decay, run), torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0, fused=True)]
