"""Cloudify's REST client, as far as terrace serves it to scripts."""

from cloudify_rest_client.client import CloudifyClient

__all__ = ["CloudifyClient"]
