"""Loads only the part of the MCP SDK that serves a stream. The whole is twice the size."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any, TypeVar

import pydantic

# Their `__init__` imports every client and transport.
_PACKAGES = ("mcp", "mcp.server")
# `Server` names these only for serving HTTP.
_UNUSED = (
    "starlette",
    "mcp.server.auth",
    "mcp.server.streamable_http",
    "mcp.server.transport_security",
)

_Adapted = TypeVar("_Adapted")


class _Unused:
    """Imports each unused module as one in which every name is an empty class."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if name.startswith(_UNUSED) else None

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        def empty_class(name: str) -> type:
            if name.startswith("__"):
                raise AttributeError(name)
            return type(name, (), {})

        vars(module)["__getattr__"] = empty_class


class _DeferredAdapter(pydantic.TypeAdapter[_Adapted]):  # pyright: ignore[reportGeneralTypeIssues]
    def __init__(self, adapted: Any) -> None:
        super().__init__(adapted, config={"defer_build": True})


def load_sparingly() -> None:
    """Before anything imports the SDK, and only in a process that does nothing else with it."""
    for name in _PACKAGES:
        spec = find_spec(name)
        assert spec
        sys.modules[name] = module_from_spec(spec)
    finder: Any = _Unused()
    sys.meta_path.insert(0, finder)
    # Of the protocol's hundreds of types, a validator is then built for the few that are used.
    pydantic.BaseModel.model_config["defer_build"] = True
    eager, pydantic.TypeAdapter = pydantic.TypeAdapter, _DeferredAdapter
    import mcp_types  # noqa: F401

    pydantic.TypeAdapter = eager
