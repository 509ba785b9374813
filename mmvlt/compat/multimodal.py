"""With a current ``transformers`` installed, ``import mmaction.models`` fails.

MMAction2 1.2.0's VindLU models import helpers that transformers has since moved, so
they are switched off where they cannot load. Unnecessary with a release that follows
the move.
"""

from mmaction.utils import dependency


def mend() -> None:
    if not dependency.WITH_MULTIMODAL:
        return
    try:
        from transformers.modeling_utils import (  # noqa: F401
            apply_chunking_to_forward,
            find_pruneable_heads_and_indices,
            prune_linear_layer,
        )
    except ImportError:
        dependency.WITH_MULTIMODAL = False
