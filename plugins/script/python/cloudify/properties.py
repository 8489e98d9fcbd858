"""The maps that a script reads: node properties and operation inputs."""

from __future__ import annotations

from collections.abc import Iterator

from cloudify.exceptions import NonRecoverableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    _Dict = dict[str, Any]
else:
    _Dict = dict

_UNRESOLVED = "\0unresolved"


class _Unresolved(Exception):
    """Stands for a value that could not be evaluated."""


def _unresolved_in(value: object) -> _Unresolved | None:
    if isinstance(value, list):
        return next(filter(None, map(_unresolved_in, value)), None)
    return value if isinstance(value, _Unresolved) else None


class Properties(_Dict):
    """A read-only map, whose unresolved values fail only when they are read."""

    def __getitem__(self, key: str) -> Any:
        value = super().__getitem__(key)
        unresolved = _unresolved_in(value)
        if unresolved:
            raise RuntimeError(str(unresolved))
        return value

    def __setitem__(self, key: str, value: object) -> None:
        raise NonRecoverableError("node properties are read-only; write to ctx.instance.runtime_properties")

    def __iter__(self) -> Iterator[str]:
        # Overriding this makes dict(), copy() and ** read through __getitem__.
        return super().__iter__()

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return dict, (dict(self),)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def items(self) -> Any:
        return dict(self).items()

    def values(self) -> Any:
        return dict(self).values()


def decode(members: dict[str, Any]) -> object:
    """A JSON object hook that guards the values marked as unresolved."""
    if _UNRESOLVED in members:
        return _Unresolved(members[_UNRESOLVED])
    return Properties(members) if any(map(_unresolved_in, members.values())) else members


def read_only(node: dict[str, Any]) -> Properties:
    """Returns a described node's properties."""
    properties = node["properties"]
    return properties if isinstance(properties, Properties) else Properties(properties)


class Parameters(_Dict):
    """The operation's inputs, by key or by attribute."""

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        raise AttributeError(f"the operation has no input {name!r}")
