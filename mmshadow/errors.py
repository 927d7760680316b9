"""The error that stands for a mistake in the user's files or options."""

from collections.abc import Sequence


class InputError(ValueError):
    """Names the file and the cure. The command line prints it without a traceback."""


def refuse_if_any(problems: Sequence[str]) -> None:
    """Raise one error that lists every problem."""
    if len(problems) == 1:
        raise InputError(problems[0])
    if problems:
        raise InputError("\n  ".join([f"{len(problems)} files cannot be used:", *problems]))
