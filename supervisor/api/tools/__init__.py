"""The operations that only agents call."""

# isort: off
from .subagents import *
from .plans import *
from .lifecycle import *
from .workflows import *
