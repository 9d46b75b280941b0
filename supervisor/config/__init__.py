"""The user's configuration: agents, profiles, limits and the cockpit's settings."""

from .reading import grants, load
from .sections import (
    AgentConfig,
    CockpitConfig,
    Config,
    Grants,
    HostConfig,
    Limits,
    Notify,
    Profile,
    Theme,
)

__all__ = [
    "AgentConfig",
    "CockpitConfig",
    "Config",
    "Grants",
    "HostConfig",
    "Limits",
    "Notify",
    "Profile",
    "Theme",
    "grants",
    "load",
]
