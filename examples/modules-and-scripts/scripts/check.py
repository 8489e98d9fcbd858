import os

from cloudify import ctx
from cloudify.exceptions import NonRecoverableError

if not os.path.exists(ctx.instance.runtime_properties["file"]):
    raise NonRecoverableError("the worker's file is gone")
