"""What jaxsurr tells its users when something is wrong."""


class InputError(ValueError):
    """Something that the user can fix: a file, a column, an argument."""


class ToolMissing(InputError):
    """A compiler or an optional package that is not installed."""


class DataWarning(UserWarning):
    """Something about the data that changed a result, such as rows left out of a fit."""
