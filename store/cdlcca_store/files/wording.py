"""The words in which advice to the command's user differs from advice to a caller in Python."""


class Wording:
    """Words advice for the command's user. A subclass words it for a caller in Python.

    Each message is written once, and asks this class how to name an option.
    """

    holder = "file"
    undone = "stored"

    def option(self, name: str, value: str = "") -> str:
        """Returns the option `name` as the user would type it, with any `value` as a shell takes it."""
        return f"--{name} {value}".rstrip()


FLAGS = Wording()
