"""What can go wrong between an agent and its user."""

from workbench.errors import WorkbenchError


class NobodyToAskError(WorkbenchError):
    """`wb.ask` has no notebook and no page to put its question to."""


class RefusedInputError(WorkbenchError):
    """What a view sent does not fit the component."""
