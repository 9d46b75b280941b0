"""The Review screen's state."""

from .viewpoint import Viewpoint


class Review:
    """It outlives its screen, and shares the cockpit's selection."""

    def __init__(self, view: Viewpoint) -> None:
        self.view = view
