"""What scripts written for Cloudify import, served by terrace."""

from cloudify.state import ctx

__all__ = ["ctx"]
