"""Each module has the rows of one door or one kind of tool."""

from . import api, console, files, hooks, library, reach, rendering, stdio, testing

MODULES = stdio, api, library, hooks, files, reach, rendering, console, testing
ROWS = [row for module in MODULES for row in module.ROWS]
