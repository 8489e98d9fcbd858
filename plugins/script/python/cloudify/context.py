"""The ctx object."""

from __future__ import annotations

import json
import logging
import os

from cloudify.channel import CallError, call
from cloudify.exceptions import HttpException, NonRecoverableError
from cloudify.properties import read_only

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    _Dict = dict[str, Any]
else:
    _Dict = dict


class _Part:
    """A part of ctx, whose plain attributes come from the operation's description."""

    def __init__(self, path: tuple[str, ...], described: dict[str, Any]) -> None:
        self._path = path
        vars(self).update(described)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise AttributeError(".".join(("ctx", *self._path, name)) + " is not available in this operation")


class Node(_Part):
    def __init__(self, path: tuple[str, ...], described: dict[str, Any]) -> None:
        super().__init__(path, described)
        self.properties = read_only(described)


class Instance(_Part):
    runtime_properties: dict[str, Any]

    def __init__(self, path: tuple[str, ...], described: dict[str, Any]) -> None:
        super().__init__(path, described)
        self._saved = {key: json.dumps(value) for key, value in self.runtime_properties.items()}

    def update(self, on_conflict: object = None) -> None:
        """Hands over the keys that changed, at any depth. Writers are merged by key, so none conflict."""
        if callable(on_conflict):
            self.runtime_properties = on_conflict(self.runtime_properties, dict(self.runtime_properties))
        changed, faults = {}, []
        for key, value in self.runtime_properties.items():
            try:
                text = json.dumps(value, allow_nan=False)
            except (TypeError, ValueError) as error:
                faults.append(f"the runtime property {key!r} cannot be stored: {error}")
                continue
            if text != self._saved.get(key):
                changed[key], self._saved[key] = value, text
        deleted = [key for key in self._saved if key not in self.runtime_properties]
        for key in deleted:
            del self._saved[key]
        if changed or deleted:
            call(*self._path, "update", {"changed": changed, "deleted": deleted})
        if faults:
            raise NonRecoverableError("; ".join(faults))


class Operation(_Part):
    def retry(self, message: object = "", retry_after: float | None = None) -> None:
        """Lets the script finish, and then has it run again."""
        call("operation", "retry", str(message or ""), retry_after)


class Manager(_Dict):
    """A dict whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"a manager has no {name}")
        return self[name]


class _Forwarder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        levels = ((logging.ERROR, "error"), (logging.WARNING, "warning"), (logging.INFO, "info"))
        level = next((name for least, name in levels if record.levelno >= least), "debug")
        try:
            call("logger", level, self.format(record))
        except Exception:
            self.handleError(record)


class _Logger(logging.Logger):
    warn = logging.Logger.warning


class _Subject(_Part):
    """ctx itself, or an end of a relationship."""

    def __init__(self, path: tuple[str, ...], described: dict[str, Any]) -> None:
        super().__init__(path, described)
        kinds = {
            "node": Node,
            "instance": Instance,
            "operation": Operation,
            "deployment": _Part,
            "blueprint": _Part,
            "source": _Subject,
            "target": _Subject,
        }
        for name, kind in kinds.items():
            if name in described:
                setattr(self, name, kind((*path, name), described[name]))


class Context(_Subject):
    def __init__(self, described: dict[str, Any]) -> None:
        super().__init__((), described)
        self.logger = _Logger("ctx")
        self.logger.addHandler(_Forwarder())

    def download_resource(self, resource_path: str, target_path: str | None = None) -> str:
        return _download("download_resource", resource_path, target_path, None)

    def download_resource_and_render(
        self, resource_path: str, target_path: str | None = None, template_variables: object = None
    ) -> str:
        return _download("download_resource_and_render", resource_path, target_path, template_variables)

    def get_resource(self, resource_path: str) -> bytes:
        return _take(self.download_resource(resource_path))

    def get_resource_and_render(self, resource_path: str, template_variables: object = None) -> bytes:
        return _take(self.download_resource_and_render(resource_path, None, template_variables))

    def get_managers(self, network: str = "default") -> list[Manager]:
        """The one manager is the machine on which the script runs, whatever the network."""
        address = "127.0.0.1"
        return [
            Manager(
                hostname=os.uname().nodename,
                private_ip=address,
                public_ip=address,
                networks={network: address},
            )
        ]

    def abort_operation(self, message: object = "") -> None:
        call("abort_operation", str(message or ""))

    def retry_operation(self, message: object = "", retry_after: float | None = None) -> None:
        call("retry_operation", str(message or ""), retry_after)

    def returns(self, value: object) -> None:
        call("returns", value)


def _download(function: str, resource: str, target: str | None, variables: object) -> str:
    keywords = {"target_path": target and os.path.abspath(target), "template_variables": variables}
    try:
        path: str = call(function, os.fspath(resource), keywords)
    except CallError as error:
        if error.status:
            raise HttpException(resource, error.status, str(error)) from None
        raise
    return target or path


def _take(path: str) -> bytes:
    with open(path, "rb") as file:
        os.remove(path)
        return file.read()


def save_runtime_properties(ctx: Context) -> None:
    if ctx.type == "node-instance":
        ctx.instance.update()
        return
    try:
        ctx.source.instance.update()
    finally:
        ctx.target.instance.update()
