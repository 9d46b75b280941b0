"""Measures Heeler beside its baselines. docs/performance.md has the method and the figures."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
