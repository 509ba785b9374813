"""Mends for faults in the libraries beneath, one file per fault.

Importing this package applies them. It must come before ``mmaction.models``.
"""

from . import opencv  # isort: skip  (the others import mmcv, which imports cv2)
from . import (
    color_jitter,
    cpu_amp,
    cpu_distributed,
    drn,
    find_loader,
    flip_labels,
    flow_flip,
    mmcv_warning,
    multimodal,
    pytorchvideo_import,
    safe_loading,
    torchvision_urls,
)

__all__ = ['opencv']

for _fault in (
    find_loader,
    mmcv_warning,
    drn,  # These two make `mmaction.models` importable.
    multimodal,
    safe_loading,
    torchvision_urls,
    cpu_amp,
    cpu_distributed,
    color_jitter,
    flip_labels,
    pytorchvideo_import,
    flow_flip,
):
    _fault.mend()
