"""The failures that end a command with a message and an exit code."""


class PlotsError(Exception):
    """Bad input. The message names the cause and the next move."""

    exit_code = 2


class MissingToolError(PlotsError):
    """The machine lacks something."""

    exit_code = 3
