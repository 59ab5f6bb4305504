"""The words in which advice to the command's user differs from advice to a caller in Python."""


class Wording:
    """The command's. Each message is written once, and asks here how to name an option."""

    holder = "file"
    undone = "stored"

    def option(self, name: str, value: str = "") -> str:
        """`value` is as a shell would take it."""
        return f"--{name} {value}".rstrip()


FLAGS = Wording()
