"""A pretend accelerator: the CPU does its sums, under the rules of CUDA and of MPS together."""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("mps")
_INDEXING = (Tensor.__getitem__, Tensor.__setitem__)


def is_there(tensor):
    return getattr(tensor, "on_pretend_device", False)


class SimulatedDevice(TorchFunctionMode):
    """Marks the tensors that were sent to `DEVICE`, and raises where a real one would."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        there = any(map(is_there, tensors))
        if function == Tensor.device.__get__ and there:
            return DEVICE
        if function == Tensor.is_cpu.__get__ and there:
            return False
        if function == Tensor.data.__set__:
            args[0].on_pretend_device = is_there(args[1])
            return function(*args)
        if function in (
            torch._C._nn._parse_to,
            torch.device,
            torch._has_compatible_shallow_copy_type,
        ):
            return function(*args, **kwargs)
        if function in (Tensor.numpy, Tensor.__array__) and there:
            raise TypeError("a tensor on the device was read as an array")

        if function is Tensor.cpu:
            result, there = args[0].clone(), False
        elif function is Tensor.to:
            result, there = _moved(*args, **kwargs)
        elif kwargs.get("device") is not None:
            there = torch.device(kwargs["device"]).type == DEVICE.type
            result = function(*args, **kwargs | {"device": "cpu"} if there else kwargs)
        else:
            operands = [args[0], *tree_leaves(args[2:])] if function in _INDEXING else tensors
            if there and any(torch.is_tensor(t) and t.ndim and not is_there(t) for t in operands):
                raise RuntimeError(f"{function.__name__} got tensors on two devices")
            result = function(*args, **kwargs)
        for leaf in tree_leaves(result) if there else ():
            if isinstance(leaf, Tensor):
                if leaf.dtype == torch.float64:
                    raise TypeError(f"{function.__name__} made float64, which MPS lacks")
                leaf.on_pretend_device = True
        return result


def _moved(tensor, *args, **kwargs):
    if args and isinstance(args[0], Tensor):
        return tensor.to(args[0].dtype, copy=True), is_there(args[0])
    device, dtype, _, layout = torch._C._nn._parse_to(*args, **kwargs)
    there = is_there(tensor) if device is None else device.type == DEVICE.type
    layout = layout or torch.preserve_format
    return tensor.to(
        dtype or tensor.dtype, copy=there != is_there(tensor), memory_format=layout
    ), there
