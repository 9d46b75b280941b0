"""The commands that are too rare for a key, which the palette offers."""

from ..supervisor.api import operations
from .keymap import Action
from .viewpoint import Viewpoint

COMMANDS: tuple[Action[Viewpoint], ...] = (Action("info", (), operations.Info.headline()),)
