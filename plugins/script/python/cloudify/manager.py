"""Access to what a manager would serve."""

from cloudify_rest_client import CloudifyClient


def get_rest_client(*_args: object, **_options: object) -> CloudifyClient:
    return CloudifyClient()
