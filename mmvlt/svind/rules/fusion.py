"""Stock blocks, with each batch norm joined to the sum and ReLU after it.

None mixes frames. A layer that has a hook is never skipped.
"""

from typing import Any

import torch
from mmaction.models.backbones import resnet, resnet3d
from mmaction.models.common import Conv2plus1d
from mmcv.cnn import ConvModule
from torch import Tensor, nn

from .. import cpu, gpu
from ..layers import NORMS, is_hooked, is_plain
from ..norm import normalised
from ..packed import PackedTensor, claim
from ..registry import module_rule, register_rule
from .shift import masked_shift, shift_and_shortcut


def _has_kernels(x: Tensor) -> bool:
    return gpu.has_kernels(x) or cpu.has_kernels(x)


def _finish(
    x: Any, norm: Any, activate: Any = None, residual: Any = None
) -> PackedTensor:
    """``activate(norm(x) + residual)``, with as much as can be in one operation."""
    if _can_fuse(norm, x):
        with torch._C.DisableTorchFunctionSubclass():
            if is_plain(activate, nn.ReLU) and (
                residual is None or _is_like(residual, x)
            ):
                return claim(normalised(norm, x, True, residual), x.timeline)
            x = claim(normalised(norm, x, False, None), x.timeline)
    else:
        x = norm(x)
    if residual is not None:
        x = x + residual
    return x if activate is None else activate(x)


def _can_fuse(norm: Any, x: Tensor) -> bool:
    """What is left, errors included, is torch's to deal with."""
    with torch._C.DisableTorchFunctionSubclass():
        return (
            is_plain(norm, *NORMS)
            and norm.momentum is not None
            and norm.bias is not None
            and isinstance(x, PackedTensor)
            and _has_kernels(x)
            and x.ndim in NORMS[type(norm)]
            and x.numel() > x.shape[1] == norm.num_features
        )


def _is_like(residual: Any, x: PackedTensor) -> bool:
    return (
        isinstance(residual, PackedTensor)
        and residual.timeline.lengths == x.timeline.lengths
        and (residual.shape, residual.dtype) == (x.shape, x.dtype)
    )


def _is_conv_then_norm(unit: Any) -> bool:
    return (
        unit.with_norm
        and unit.order == ('conv', 'norm', 'act')
        and unit.efficient_conv_bn_eval_forward is None
    )


def _starts_with_shift(unit: Any) -> bool:
    return (
        type(unit) is ConvModule
        and module_rule(unit.conv) is masked_shift
        and _is_conv_then_norm(unit)
        and unit.with_activation
        and not (unit.with_explicit_padding or is_hooked(unit) or is_hooked(unit.conv))
    )


@register_rule(ConvModule)
def conv_norm_relu(
    unit: Any, x: PackedTensor, activate: bool = True, norm: bool = True
) -> Tensor:
    if not (norm and _has_kernels(x) and _is_conv_then_norm(unit)):
        return ConvModule.forward(unit, x, activate, norm)
    activation = unit.activate if activate and unit.with_activation else None
    return _finish(ConvModule.forward(unit, x, False, False), unit.norm, activation)


@register_rule(Conv2plus1d)
def space_then_time(unit: Any, x: PackedTensor) -> Tensor:
    if not _has_kernels(x):
        return Conv2plus1d.forward(unit, x)
    return unit.conv_t(_finish(unit.conv_s(x), unit.bn_s, unit.relu))


@register_rule(
    resnet.BasicBlock, resnet.Bottleneck, resnet3d.BasicBlock3d, resnet3d.Bottleneck3d
)
def residual_block(block: Any, x: PackedTensor) -> Tensor:
    is_basic = isinstance(block, resnet.BasicBlock | resnet3d.BasicBlock3d)
    last = block.conv2 if is_basic else block.conv3
    if not (
        _has_kernels(x)
        and type(last) is ConvModule
        and _is_conv_then_norm(last)
        and not (last.with_activation or is_hooked(last))
        and not getattr(block, 'with_cp', False)
    ):
        return type(block).forward(block, x)
    first = block.conv1
    if gpu.has_kernels(x) and _starts_with_shift(first):
        out, x = shift_and_shortcut(first.conv, x)
        out = _finish(out, first.norm, first.activate)
    else:
        out = first(x)
    out = last(out if is_basic else block.conv2(out), norm=False)
    shortcut = x if block.downsample is None else block.downsample(x)
    out = _finish(out, last.norm, block.relu, shortcut)
    return block.non_local_block(out) if getattr(block, 'non_local', False) else out
