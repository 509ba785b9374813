"""The arguments of torch's 3D windows, and what they do in time."""

from typing import Any, NamedTuple

from torch import Tensor


def per_axis(value: Any, axes: int = 3) -> tuple:
    """A size for each axis. Torch also takes one for all, bare or in a list."""
    sizes = tuple(value) if isinstance(value, list | tuple) else (value,)
    return sizes * axes if len(sizes) == 1 else sizes


class Convolution(NamedTuple):
    """What follows the input of ``torch.conv3d``."""

    weight: Tensor
    bias: Tensor | None = None
    stride: Any = 1
    padding: Any = 0
    dilation: Any = 1
    groups: int = 1

    @property
    def is_centred(self) -> bool:
        """Whether the kernel has a middle step in time, and is padded up to it."""
        steps = self.weight.shape[2]
        reach = steps // 2 * per_axis(self.dilation)[0]
        return steps % 2 == 1 and per_axis(self.padding)[0] == reach

    @property
    def mixes_no_frames(self) -> bool:
        return self.weight.shape[2] == per_axis(self.stride)[0] == 1 and self.is_centred

    @property
    def offsets(self) -> range:
        """The frames that a centred kernel reads, counted from its middle."""
        padding = per_axis(self.padding)[0]
        return range(-padding, padding + 1, per_axis(self.dilation)[0])

    @property
    def in_space(self) -> tuple:
        """The stride, padding, dilation and groups of ``torch.conv2d``."""
        sizes = self.stride, self.padding, self.dilation
        return *(per_axis(size)[1:] for size in sizes), self.groups

    def is_square_depthwise(self, channels: int) -> bool:
        """Whether each channel has one filter, square and undilated in space."""
        rows, columns = zip(self.weight.shape[3:], *self.in_space[:3], strict=True)
        is_depthwise = (
            self.weight.shape[:2] == (channels, 1) and self.groups == channels
        )
        return is_depthwise and rows == columns and rows[3] == 1


class MaxPool(NamedTuple):
    """What follows the input of ``F.max_pool3d``, or of ``F.max_pool2d``."""

    kernel_size: Any
    stride: Any = None
    padding: Any = 0
    dilation: Any = 1
    ceil_mode: bool = False
    return_indices: bool = False

    @property
    def sizes(self) -> list[tuple]:
        """Kernel, stride, padding and dilation, each for time, rows and columns."""
        stride = self.stride or self.kernel_size
        return [*map(per_axis, (self.kernel_size, stride, self.padding, self.dilation))]

    @property
    def mixes_no_frames(self) -> bool:
        return [size[0] for size in self.sizes[:3]] == [1, 1, 0]
