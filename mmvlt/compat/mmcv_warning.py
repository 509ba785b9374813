"""With mmcv-lite, each start says to install full mmcv, for a layer that no recognizer has.

Unnecessary with an mmcv after 2.2.0 that warns only when that layer is built.
"""

import warnings


def mend() -> None:
    warnings.filterwarnings(
        'ignore', 'Fail to import ``MultiScaleDeformableAttention``'
    )
