from ._answers import Outcome


class Error(Exception):
    """Anything that this package raises of its own. No message holds a key or a token."""


class StartError(Error):
    """The embedded gateway did not start. The message has its own account of why."""


class UnreachableError(Error):
    """No answer came. What was asked may have been done, so retry a call under its operation id."""


class ApiError(Error):
    """The gateway refused a request, with this HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status = status
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} (HTTP {self.status})"


class CallError(Error):
    """A guarded function was stopped, or failed. The message is fit to show to the model."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome)
        self.outcome = outcome
