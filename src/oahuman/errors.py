"""The failures that are the input's doing, each with a one-line message for the user."""


class OAHumanError(Exception):
    """A job that cannot be done; the message says why."""


class InputError(OAHumanError):
    """A file or value that cannot be used."""


class NoPersonError(OAHumanError):
    """Nobody was found where somebody was asked for."""


class ReconstructionError(OAHumanError):
    """A stage could not make a sound result from what the photo shows."""
