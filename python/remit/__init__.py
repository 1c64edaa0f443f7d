"""Remit, a permission gateway between an AI agent and its tools.

This package starts or reaches the gateway and carries out its decisions. It makes none itself.
"""

from ._answers import Approval, Clearance, Json, Offer, Operation, Outcome, Reason, Rendered
from ._approver import Approver
from ._config import write_config
from ._errors import ApiError, CallError, Error, StartError, UnreachableError
from ._function import clearance
from ._gateway import EmbeddedGateway, Gateway, connect, start
from ._task import Grants, Task, ToolFormat, View
from ._tool import AnyTool, Tool, tool

__all__ = [
    "AnyTool",
    "ApiError",
    "Approval",
    "Approver",
    "CallError",
    "Clearance",
    "EmbeddedGateway",
    "Error",
    "Gateway",
    "Grants",
    "Json",
    "Offer",
    "Operation",
    "Outcome",
    "Reason",
    "Rendered",
    "StartError",
    "Task",
    "Tool",
    "ToolFormat",
    "UnreachableError",
    "View",
    "clearance",
    "connect",
    "start",
    "tool",
    "write_config",
]
