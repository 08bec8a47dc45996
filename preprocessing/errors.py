"""The one exception that commands show as a message instead of a traceback."""


class InputError(ValueError):
    """A file, flag or argument that the user can put right. The message says where it is and what is wrong."""
