"""Errors that carry a message fit to show to a user."""

from os import PathLike


class LtmsError(Exception):
    """Something the user can put right. The message is one plain line."""


class FileError(LtmsError):
    """A file or folder cannot be used; the message names it and the cause."""

    def __init__(self, path: str | PathLike[str], cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        """The file or folder."""
        self.cause = cause
        """What is wrong with it."""

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


class InputWarning(UserWarning):
    """An input was opened, but a part of it is missing or a choice was made; the text says so."""


def is_out_of_memory(error: BaseException) -> bool:
    # Torch's CPU and MPS allocators, and OpenCV's, have no error class for this.
    # The CPU's says "not enough memory" on Windows, and "can't allocate memory" elsewhere.
    signs = ("out of memory", "can't allocate memory", "not enough memory", "insufficient memory")
    return isinstance(error, MemoryError) or any(s in str(error).lower() for s in signs)


def describe_error(error: BaseException) -> str:
    """One line that tells a user what went wrong."""
    if isinstance(error, LtmsError):
        text = str(error)
    elif is_out_of_memory(error):
        text = "Out of memory. Lower the working resolution or choose another device."
    elif isinstance(error, OSError) and error.filename:
        text = f"{error.filename}: {error.strerror}"
    else:
        text = f"{type(error).__name__}: {error}"
    return " ".join([*text.splitlines(), *getattr(error, "__notes__", ())])
