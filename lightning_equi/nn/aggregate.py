"""The one function that every convolution spends its time in."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from lightning_equi.graphs import KnnGraph
from lightning_equi.native import aggregate as native
from lightning_equi.native.product import SUPPORTED


def _with_torch(x: Tensor, kernel: Tensor, weight: Tensor, sources: Tensor) -> Tensor:
    n_targets, k = sources.shape
    neighbours = x.flatten(1).index_select(0, sources.flatten()).unflatten(0, (n_targets, k))
    moments = neighbours.mT @ kernel.unflatten(0, (n_targets, k))  # (targets, batch · in, basis)
    return moments.view(n_targets, x.shape[1], weight.shape[0] * weight.shape[1]) @ weight.flatten(0, 1)


@torch.library.custom_op("lightning_equi::aggregate", mutates_args=(), device_types="cpu")
def _forward(
    x: Tensor, kernel: Tensor, weight: Tensor, sources: Tensor, by_source: Tensor, source_ptr: Tensor
) -> Tensor:
    return native.forward(x, kernel, weight, sources)


_backward = torch.library.custom_op(
    "lightning_equi::aggregate_backward", native.backward, mutates_args=(), device_types="cpu"
)
_forward.register_fake(lambda x, _, weight, sources, *__: x.new_empty(sources.shape[0], x.shape[1], weight.shape[2]))
_backward.register_fake(lambda _, *inputs: tuple(tensor.new_empty(tensor.shape) for tensor in inputs[:3]))


def _save(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs)


def _gradients(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    x, kernel, weight, sources, *_ = saved = ctx.saved_tensors
    if torch.is_grad_enabled():  # a second derivative will follow
        gradients = torch.func.vjp(partial(_with_torch, sources=sources), x, kernel, weight)[1](grad)
    else:
        gradients = _backward(grad, *saved)
    return *gradients, None, None, None


_forward.register_autograd(_gradients, setup_context=_save)


def aggregate(x: Tensor, kernel: Tensor, weight: Tensor, graph: KnnGraph) -> Tensor:
    """``out[i, b, o] = Σ_j Σ_c Σ_m kernel[j→i, m] · x[j, b, c] · weight[c, m, o]``, summed over neighbours first.

    Args:
        x: Source features, ``(sources, batch, in)``.
        kernel: Basis values, ``(edges, basis)``.
        weight: ``(in, basis, out)``.
        graph: Who hears whom.

    Returns:
        Target features, ``(targets, batch, out)``.
    """
    expected = (graph.source_ptr.shape[0] - 1, weight.shape[0]), (graph.by_source.shape[0], weight.shape[1])
    if x.ndim != 3 or ((x.shape[0], x.shape[2]), tuple(kernel.shape)) != expected:
        raise ValueError(
            f"Features are {tuple(x.shape)} and kernel values {tuple(kernel.shape)}, but the graph and the layer need "
            f"({expected[0][0]}, batch, {expected[0][1]}) and {expected[1]}."
        )
    # The native backward pass gathers output channels, which is wasteful in a first layer with one input channel.
    is_wide = x.shape[1] > 0 and x.shape[2] > 1
    if SUPPORTED and is_wide and x.is_cpu and weight.dtype in (torch.float32, torch.float64):
        return _forward(
            x.to(weight.dtype), kernel.to(weight.dtype), weight, graph.sources, graph.by_source, graph.source_ptr
        )
    return _with_torch(x, kernel.to(x.dtype), weight, graph.sources)
