"""The errors that a command reports as a message, with no traceback."""


class RntnError(Exception):
    """A failure that the message alone explains."""


class InputError(RntnError, ValueError):
    """A file, setting or argument that the user can correct."""


class DivergedError(RntnError, ArithmeticError):
    """Training produced a loss or a weight that is not finite."""
