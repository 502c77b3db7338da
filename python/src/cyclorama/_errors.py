"""What can go wrong."""


class Error(Exception):
    """The base of this package's errors."""


class EditError(Error, ValueError):
    """An edit was refused, and has changed nothing. From `commit`, so have all edits since the last commit."""


class Displaced(Error):
    """Another application has sent its graph since. A further commit takes the wall back."""


class Unreachable(Error, ConnectionError):
    """The renderer or the show cannot be reached, or did not answer in time. A further commit tries again."""
