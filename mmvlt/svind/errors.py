"""Why a model or an input is refused."""


class FrameMixingError(ValueError):
    """A module would let one subvideo see another."""


class FrameCountError(ValueError):
    """The model cannot run on a subvideo of this length."""
