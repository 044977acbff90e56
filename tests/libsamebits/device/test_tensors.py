"""Under each of PyTorch's modes, every call of the library gives the right value or says why it cannot.

The tensors are on the CPU, and also on a card if PyTorch sees one.
"""

import numpy as np
import pytest
import samebits as sb
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils.flop_counter import FlopCounterMode

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore")]


def accumulated(x):
    total = sb.Accumulator()
    total.add(x)
    return float(total)


# Each gives the total of a vector of small powers of 2.
CALLS = {
    "sum": lambda x: sb.sum(x),
    "dot": lambda x: sb.dot([1.0] * 4, x),
    "segments": lambda x: sb.sum_segments(x, [0, 4])[0],
    "several": lambda x: sb.sum_several(x, (x, x))[0],
    "scatter": lambda x: sb.scatter_add(x.new_zeros(1), [0] * 4, x)[0],
    "math": lambda x: sb.math.exp2(sb.math.log2(x)).sum(),
    "out": lambda x: sb.math.pow(x, 1, out=torch.empty_like(x)).sum(),
    "accumulator": accumulated,
}


@pytest.fixture(params=["cpu", *["cuda"] * torch.cuda.is_available()])
def x(request):
    return torch.tensor([1.0, 2, 4, 8], dtype=torch.float64, device=request.param)


@pytest.fixture(params=CALLS)
def total(request):
    return CALLS[request.param]


def with_tangent(function, x):
    with forward_ad.dual_level(), torch.no_grad():
        return function(forward_ad.make_dual(x, x.clone()))


def under(mode, function, x):
    with mode:
        return function(x)


def export(function, x):
    return torch.export.export(type("Model", (torch.nn.Module,), {"forward": lambda _self, x: function(x)})(), (x,))


REFUSED = {
    "autograd": (lambda f, x: f(x.requires_grad_()), "requires grad"),
    "forward": (with_tangent, "tangent"),
    "trace": (lambda f, x: torch.jit.trace(lambda t: f(t), x, check_trace=False), "traced or exported"),
    "make_fx": (lambda f, x: make_fx(lambda t: f(t))(x), "traced or exported"),
    "pre_dispatch": (lambda f, x: make_fx(lambda t: f(t), pre_dispatch=True)(x), "traced or exported"),
    "export": (export, "traced or exported"),
    "fake_mode": (lambda f, x: under(FakeTensorMode(allow_non_fake_inputs=True), f, x), "traced or exported"),
    "fake": (lambda f, x: f(FakeTensorMode().from_tensor(x)), "FakeTensor defines"),
    "meta": (lambda f, x: f(x.to("meta")), "on meta"),
    "vmap": (lambda f, x: torch.vmap(f)(x.repeat(3, 1)), "torch.vmap"),
    "grad": (lambda f, x: torch.func.grad(f)(x), "torch.func"),
    "jvp": (lambda f, x: torch.func.jvp(f, (x,), (x,)), "torch.func"),
    "functionalize": (lambda f, x: torch.func.functionalize(f)(x), "torch.func"),
    "functional": (lambda f, x: f(torch._to_functional_tensor(x)), "wrapper"),
    "subclass": (lambda f, x: f(TwoTensor(x, x.clone())), "TwoTensor defines"),
}


@pytest.mark.parametrize("mode", REFUSED)
def test_what_pytorch_could_not_follow_is_refused(x, total, mode):
    run, words = REFUSED[mode]
    with pytest.raises((TypeError, ValueError, RuntimeError), match=words):
        run(total, x)


def test_compiled_code_gives_the_right_value(x, total):
    torch.compiler.reset()
    compiled = torch.compile(lambda t: total(2 * t) + 1, backend="aot_eager")
    assert [float(compiled(factor * x)) for factor in (1, 4, 16)] == [31, 121, 481]


def test_compiled_code_takes_numbers_and_numpys_arrays(x):
    def function(t, array, number):
        totals = sb.accumulators(1)
        sb.atomic_add(totals, 0, number)
        exact = sb.mul(number, 2) + sb.math.exp2(number) + float(sb.dd(number) / 2) + sb.rounded(totals[0])
        return t.sum() + float(sb.sum(array)) + exact

    torch.compiler.reset()
    compiled = torch.compile(function, backend="aot_eager")
    assert [float(compiled(x, np.full(3, one), one)) for one in (2.0, 4.0)] == [32, 57]


def test_modes_that_only_watch_change_nothing(x, total):
    for mode in FlopCounterMode(display=False), torch.inference_mode(), torch.autocast(x.device.type), x.device:
        assert under(mode, total, x) == 15
    assert with_tangent(lambda dual: total(dual.detach()), x) == 15
    assert under(torch.no_grad(), total, torch.nn.Parameter(x)) == 15


def test_lazy_views_give_their_values(x, total):
    assert total(torch.complex(x, -x).conj().imag) == 15  # whose memory holds -x
    assert total(x._lazy_clone()) == 15


def test_a_zero_tensor_is_read_but_not_written(x):
    zeros = torch._efficientzerotensor(4, dtype=x.dtype, device=x.device)
    assert sb.sum(zeros) == sb.dot(x, zeros) == 0
    assert sb.math.exp(zeros).tolist() == [1] * 4
    assert sb.scatter_add(x, torch._efficientzerotensor(2, dtype=torch.int64, device=x.device), 1.0)[0] == 3
    with pytest.raises(ValueError, match="lazy view"):
        sb.math.exp(x, out=zeros)


def test_an_output_is_checked_as_an_input_is(x):
    with pytest.raises(ValueError, match="tangent"):
        with_tangent(lambda dual: sb.math.exp(x.clone(), out=dual), x)
    with pytest.raises(ValueError, match="lazy view"):
        sb.math.exp(x, out=torch.complex(x, x).conj().imag)
    shared = x._lazy_clone()
    sb.scatter_add(shared, [0], 1.0)
    assert (shared[0], x[0]) == (2, 1)


def test_a_tensor_inside_a_list_is_checked_too():
    x = torch.ones(2, dtype=torch.float64)
    assert sb.sum([x, x]) == 4
    with pytest.raises(ValueError, match="tangent"):
        with_tangent(lambda dual: sb.sum([[dual[0], 1.0]]), x)
    with pytest.raises(RuntimeError, match="traced"):
        torch.jit.trace(lambda t: t * sb.sum([t[0], t[1]]), x)


def freed(x):
    view = x[1:]
    x.untyped_storage().resize_(0)
    return view


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda x: x.to_sparse(), "must be dense"),
        (lambda x: torch.nested.nested_tensor([x, x[1:]], layout=torch.jagged), "must be dense"),
        (lambda x: torch.quantize_per_tensor(x.float(), 0.5, 0, torch.qint32), "dequantize"),
        (lambda x: torch.masked.masked_tensor(x, x > 2), "masked"),
        (freed, "freed"),
    ],
)
def test_tensors_whose_memory_is_not_their_value_are_refused(x, make, words):
    with pytest.raises((TypeError, ValueError), match=words):
        sb.sum(make(x))
