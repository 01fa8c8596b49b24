"""The graph convolution's forward and backward pass, tile by tile so that no intermediate leaves the cache.

Features are ``(points, batch, channels)``, kernel values ``(edges, basis)`` and weights ``(in, basis, out)``.
"""

import numpy as np
from numba import njit
from torch import Tensor

from lightning_equi.native.product import product
from lightning_equi.native.threads import run_parts, thread_count

_TILE_ROWS = 64  # (point, sample) pairs in a tile


def _flat(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy().reshape(-1)


@njit(nogil=True, cache=True)
def _steps(count: int, step: int) -> np.ndarray:
    return np.arange(count) * step


@njit(nogil=True, cache=True)
def _scratch(size: int, like: np.ndarray) -> np.ndarray:
    """A buffer that starts on a cache line."""
    buffer = np.empty(size + 16, like.dtype)
    return buffer[(-np.int64(buffer.ctypes.data)) % 64 // buffer.itemsize :]


@njit(nogil=True, cache=True)
def _forward(
    x: np.ndarray, kernel: np.ndarray, weight: np.ndarray, sources: np.ndarray, out: np.ndarray,
    shape: tuple[int, int, int, int, int], start: int, stop: int,
) -> None:  # fmt: skip
    batch, n_in, n_basis, n_out, k = shape
    tile, features, inner = max(1, _TILE_ROWS // batch), batch * n_in, n_in * n_basis
    gathered = _scratch(tile * batch * inner, x)  # (point, sample, in, basis)
    count, by_basis = _steps(max(features, inner), 1), _steps(max(features, k), n_basis)
    by_inner, by_out = _steps(tile * batch, inner), _steps(max(inner, tile * batch), n_out)
    neighbours = np.empty(k, np.int64)
    for first in range(start, stop, tile):
        n = min(tile, stop - first)
        for i in range(n):
            edge = (first + i) * k
            for j in range(k):
                neighbours[j] = sources[edge + j] * features
            values = kernel[edge * n_basis :]
            product(
                x, count[:features], neighbours, values, by_basis, gathered, by_basis, i * batch * inner, n_basis, False
            )
        product(
            gathered,
            by_inner[: n * batch],
            count[:inner],
            weight,
            by_out,
            out,
            by_out,
            first * batch * n_out,
            n_out,
            False,
        )


@njit(nogil=True, cache=True)
def _backward(
    grad: np.ndarray, x: np.ndarray, kernel: np.ndarray, weight_omi: np.ndarray, weight_iom: np.ndarray,
    edges: np.ndarray, pointers: np.ndarray, d_x: np.ndarray, d_kernel: np.ndarray, d_weight_iom: np.ndarray,
    shape: tuple[int, int, int, int, int], start: int, stop: int,
) -> None:  # fmt: skip
    """Each source gathers from its targets, so no two threads write one gradient and the forward pass saves nothing."""
    batch, n_in, n_basis, n_out, k = shape
    tile, features, inner = max(1, _TILE_ROWS // batch), batch * n_out, n_out * n_basis
    buffer = _scratch(tile * batch * inner, x)  # (point, sample, out, basis)
    count, by_basis = _steps(max(features, inner, n_in), 1), _steps(features, n_basis)
    by_inner, by_in = _steps(max(tile * batch, n_in), inner), _steps(max(inner, tile * batch), n_in)
    own = edges[pointers[start] : pointers[stop]]
    targets, values, bounds = own // k * features, own * n_basis, pointers[start : stop + 1] - pointers[start]
    for first in range(0, stop - start, tile):
        n = min(tile, stop - start - first)
        rows, origin = n * batch, (start + first) * batch * n_in
        for i in range(n):
            mine = slice(bounds[first + i], bounds[first + i + 1])
            product(
                grad,
                count[:features],
                targets[mine],
                kernel,
                values[mine],
                buffer,
                by_basis,
                i * batch * inner,
                n_basis,
                False,
            )
        product(buffer, by_inner[:rows], count[:inner], weight_omi, by_in, d_x, by_in, origin, n_in, False)
        product(x[origin:], count[:n_in], by_in[:rows], buffer, by_inner, d_weight_iom, by_inner, 0, inner, True)
        product(x[origin:], by_in[:rows], count[:n_in], weight_iom, by_inner, buffer, by_inner, 0, inner, False)
        for i in range(n):
            mine = slice(bounds[first + i], bounds[first + i + 1])
            mixed = buffer[i * batch * inner :]
            product(grad, targets[mine], count[:features], mixed, by_basis, d_kernel, values[mine], 0, n_basis, False)


def _plan(x: Tensor, weight: Tensor, sources: Tensor) -> tuple[tuple[int, ...], int]:
    (n_in, n_basis, n_out), (n_targets, k), batch = weight.shape, sources.shape, x.shape[1]
    return (batch, n_in, n_basis, n_out, k), thread_count(2 * n_targets * batch * n_in * n_basis * (k + n_out))


def forward(x: Tensor, kernel: Tensor, weight: Tensor, sources: Tensor) -> Tensor:
    """Convolve ``x`` over the neighbour table ``sources``, ``(targets, k)``."""
    shape, n_parts = _plan(x, weight, sources)
    out = x.new_empty(len(sources), x.shape[1], weight.shape[2])
    arrays = [_flat(tensor) for tensor in (x, kernel, weight, sources, out)]
    run_parts(lambda _, start, stop: _forward(*arrays, shape, start, stop), len(sources), n_parts)
    return out


def backward(
    grad: Tensor, x: Tensor, kernel: Tensor, weight: Tensor, sources: Tensor, edges: Tensor, pointers: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Gradients of ``x``, ``kernel`` and ``weight``. Source ``j`` sends ``edges[pointers[j]:pointers[j + 1]]``."""
    shape, n_parts = _plan(x, weight, sources)
    d_x, d_kernel = x.new_empty(x.shape), x.new_empty(kernel.shape)
    d_weight = x.new_zeros(n_parts, *weight.mT.shape)
    arrays = [_flat(t) for t in (grad, x, kernel, weight.permute(2, 1, 0), weight.mT, edges, pointers, d_x, d_kernel)]
    run_parts(lambda part, start, stop: _backward(*arrays, _flat(d_weight[part]), shape, start, stop), len(x), n_parts)
    return d_x, d_kernel, d_weight.sum(0).mT.contiguous()
