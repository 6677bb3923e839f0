"""The one exception of the project. It lives here because `store` imports nothing from `explainer`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cure:
    """A cure that is a flag or a command on the command line, and a control on a page."""

    control: str  # what the user must change or do, such as "sheet"; the dashboard words it by this key
    command_line: str  # whole sentences


class ExplainerError(ValueError):
    """A problem that the user can mend. The message names the cause and the cure.

    A cure that holds wherever the user is, such as making room on a disk, is simply part of `cause`.
    """

    def __init__(self, cause: object = "", cure: Cure | None = None) -> None:
        super().__init__(f"{cause} {cure.command_line}" if cure else cause)
        self.cause, self.cure = str(cause), cure

    def after(self, context: str) -> "ExplainerError":
        """The same problem and cure, with some words before them."""
        return ExplainerError(f"{context} {self.cause}", self.cure)
