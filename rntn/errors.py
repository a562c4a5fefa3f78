"""The errors that a command reports as a message, with no traceback."""


class RntnError(Exception):
    """A failure that the message alone explains."""


class InputError(RntnError, ValueError):
    """A file, setting or argument that the user can correct. The message names the place.

    >>> try:
    ...     rntn.parse_trees("(1 (2 not)")
    ... except rntn.InputError as error:
    ...     print(error)
    <text>:1: this tree has an unclosed bracket
    """


class DivergedError(RntnError, ArithmeticError):
    """Training produced a loss or a weight that is not finite."""
