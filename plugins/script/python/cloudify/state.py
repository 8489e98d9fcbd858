"""The current operation's context and inputs."""

from cloudify.channel import call
from cloudify.context import Context
from cloudify.properties import Parameters, decode

_described = call("_describe", object_hook=decode)

ctx = Context(_described["ctx"])
ctx_parameters = Parameters(_described["parameters"])
