"""Refuses PyTorch tensors whose memory alone does not give their value, and calls that PyTorch is tracing.

samebits reads and writes a tensor's memory directly. PyTorch's transforms and tracers do not see that, so they would
take the result for a constant.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def is_traced(torch: Any) -> bool:
    """By torch.jit.trace, or by one of the dispatch modes behind make_fx, torch.export and fake tensors."""
    keys = torch._C._TorchDispatchModeKey
    has_mode = any(torch._C._get_dispatch_mode(key) is not None for key in (keys.FAKE, keys.PROXY, keys.FUNCTIONAL))
    return bool(has_mode or torch.jit.is_tracing() or torch._ops._len_torch_dispatch_stack_pre_dispatch())


def require_eager_mode(torch: Any) -> None:
    if torch._C._are_functorch_transforms_active():
        raise RuntimeError(
            "samebits cannot run under torch.vmap, grad, jvp or the other transforms of torch.func; call it outside "
            "them, and total a batch with its argument `axis`"
        )
    if is_traced(torch):
        raise RuntimeError(
            "samebits cannot be traced or exported, since PyTorch would record its result as a constant; call it "
            "outside the traced function, or use torch.compile, which runs it between graphs"
        )


def require_plain(torch: Any, tensor: Any) -> None:
    if tensor.device.type not in ("cpu", "cuda") or tensor.layout != torch.strided or tensor.is_nested:
        raise TypeError(f"a tensor must be dense and on the CPU or CUDA, not {tensor.layout} on {tensor.device}")
    if type(tensor).__name__ == "MaskedTensor":
        raise TypeError("a masked tensor's hidden values would count; pass its to_tensor(0)")
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise TypeError(f"a {type(tensor).__name__} defines its own operations; pass a plain tensor of its values")
    if torch._is_functional_tensor(tensor) or torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        raise TypeError("a tensor is a wrapper that one of PyTorch's transforms made; pass what the transform returns")
    if tensor.is_quantized:
        raise TypeError("a tensor is quantized; pass its dequantize()")
    if tensor.requires_grad and torch.is_grad_enabled():
        raise ValueError("a tensor requires grad, which samebits does not record; pass its detach()")
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise ValueError("a tensor has a forward-mode tangent, which samebits does not carry; pass its detach()")
    if tensor.numel() and not tensor._is_zerotensor() and not tensor.untyped_storage().nbytes():
        raise ValueError("a tensor's storage has been freed, as a sharded parameter's is; gather it first")


@functools.cache
def between_graphs(function: Callable[..., Any]) -> Any:
    return sys.modules["torch"].compiler.disable(function)


def eager(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Makes torch.compile break its graph at a call of the function, and run it as plain Python."""

    @functools.wraps(function)
    def call(*arguments: Parameters.args, **named: Parameters.kwargs) -> Result:
        chosen = between_graphs(function) if "torch._dynamo" in sys.modules else function
        return chosen(*arguments, **named)

    return call
