"""MMAction2, mmcv and mmengine require OpenCV's GUI wheels, which need libGL.

No import can mend that, so the error names the command that does. Unnecessary once
all three accept a headless wheel.
"""

try:
    import cv2  # noqa: F401
except ImportError as error:
    raise ImportError(
        f'OpenCV does not load ({error}). On a machine with no display libraries, run: '
        'pip install --force-reinstall --no-deps opencv-contrib-python-headless'
    ) from error
