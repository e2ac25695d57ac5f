"""Normal equations that are banded in time, solved at a cost linear in the length."""

import torch
from torch import Tensor

from napari_ltms.motion.spline import SPLINE_REACH

BLOCK = 8
"""Control points solved together. Above the spline's reach, so only neighbours couple."""

DAMPING = 2e-6
"""Added to the diagonal, relative to the segment's mass: small segments are near singular."""

ABSENT_DAMPING = 1e-7
"""Relative to the segment's greatest mass: holds control points still where it is absent."""


class BandedSystem:
    """The system `sum_t b_t b_t' (x) M_t` for one basis (T, L) and any moment matrices M_t."""

    def __init__(self, basis: Tensor) -> None:
        self.basis = basis
        count = basis.shape[1]
        self.blocks = [slice(i, min(i + BLOCK, count)) for i in range(0, count, BLOCK)]
        frames_per_point = (len(basis) - 1) / max(count - 1, 1)
        reach = SPLINE_REACH - 1
        self.spans = [
            slice(
                max(int((block.start - reach) * frames_per_point), 0),
                int((block.stop - 1 + reach) * frames_per_point) + 2,
            )
            for block in self.blocks
        ]

    def evaluate(self, control: Tensor) -> Tensor:
        """`basis @ control` for control points (..., L, 6), skipping the zeros off the band."""
        values = control.new_zeros(*control.shape[:-2], len(self.basis), 6)
        for block, span in zip(self.blocks, self.spans, strict=True):
            values[..., span, :] += self.basis[span, block] @ control[..., block, :]
        return values

    def solve(self, moments: Tensor, gradient: Tensor) -> Tensor:
        """Block-tridiagonal Cholesky. (N, T, 6, 6) and (N, T, 6) give (N, L, 6)."""
        floor = ABSENT_DAMPING * moments[..., 0, 0].amax(1, keepdim=True) + 1e-20
        factors: list[Tensor] = []
        links: list[Tensor] = []
        partial: list[Tensor] = []
        for index, (block, span) in enumerate(zip(self.blocks, self.spans, strict=True)):
            matrix = self._coupling(moments, span, block, block)
            diagonal = matrix.diagonal(dim1=1, dim2=2)
            diagonal += (DAMPING * diagonal[:, ::6] + floor).repeat_interleave(6, 1)
            target = (self.basis[span, block].T @ gradient[:, span]).flatten(1)[..., None]
            if index:
                above = self._coupling(moments, span, self.blocks[index - 1], block)
                links.append(torch.linalg.solve_triangular(factors[-1], above, upper=False))
                matrix = matrix - links[-1].mT @ links[-1]
                target = target - links[-1].mT @ partial[-1]
            factors.append(_cholesky(matrix))
            partial.append(torch.linalg.solve_triangular(factors[-1], target, upper=False))

        solved: list[Tensor] = []
        for index in reversed(range(len(self.blocks))):
            target = partial[index] - links[index] @ solved[0] if solved else partial[index]
            solved.insert(0, torch.linalg.solve_triangular(factors[index].mT, target, upper=True))
        return torch.cat(solved, 1).reshape(len(moments), -1, 6)

    def _coupling(self, moments: Tensor, span: slice, rows: slice, columns: slice) -> Tensor:
        pairs = self.basis[span, rows, None] * self.basis[span, None, columns]
        matrix = torch.einsum("tlm,ntij->nlimj", pairs, moments[:, span])
        return matrix.flatten(3).flatten(1, 2)


def _cholesky(matrix: Tensor) -> Tensor:
    """Where rounding leaves a matrix indefinite, take a short, safe step along its diagonal."""
    factor, failed = torch.linalg.cholesky_ex(matrix)
    bound = matrix.abs().sum(-1).clamp_min(1e-20).sqrt()
    return torch.where(failed[:, None, None] > 0, torch.diag_embed(bound), factor)
