"""The one exception of the project. It lives here because `store` imports nothing from `explainer`."""


class ExplainerError(ValueError):
    """A problem that the user can mend. The message names the cause and the cure."""
