"""The part of Cloudify's REST client that terrace serves: secrets."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

from cloudify.channel import CallError, call
from cloudify.exceptions import NonRecoverableError
from cloudify_rest_client.exceptions import CloudifyClientError

if TYPE_CHECKING:
    _Dict = dict[str, Any]
else:
    _Dict = dict


class Secret(_Dict):
    @property
    def key(self) -> Any:
        return self["key"]

    @property
    def value(self) -> Any:
        return self["value"]


class _Unserved:
    """Any other part of the client. It fails when it is called, by its full name."""

    def __init__(self, *path: str) -> None:
        self._path = path

    def __getattr__(self, name: str) -> _Unserved:
        if name.startswith("_"):
            raise AttributeError(name)
        return _Unserved(*self._path, name)

    def __call__(self, *_args: object, **_options: object) -> NoReturn:
        raise NonRecoverableError(
            f"the REST client's {'.'.join(self._path)} is not supported; "
            "scripts have secrets.get, create, update and delete"
        )


class _Secrets(_Unserved):
    """Options such as visibility are accepted and ignored: every secret is hidden."""

    def get(self, key: str, **_options: object) -> Secret:
        return _ask("get", key)

    def create(
        self, key: str, value: object, update_if_exists: bool = False, *_rest: object, **_options: object
    ) -> Secret:
        return _ask("set" if update_if_exists else "create", key, value)

    def update(self, key: str, value: object = None, *_rest: object, **_options: object) -> Secret:
        return _ask("get" if value is None else "update", key, value)

    def delete(self, key: str) -> None:
        _ask("delete", key)


def _ask(action: str, key: str, value: object = None) -> Secret:
    try:
        return Secret(key=key, value=call("_secrets", action, key, {"value": value}))
    except CallError as error:
        raise CloudifyClientError(str(error), error.status or 500) from None


class CloudifyClient(_Unserved):
    def __init__(self, host: str = "localhost", *_rest: object, **_options: object) -> None:
        if host not in ("localhost", "127.0.0.1"):
            raise NonRecoverableError(f"the REST client reaches only this terrace, not the manager at {host}")
        super().__init__()
        self.secrets = _Secrets("secrets")
