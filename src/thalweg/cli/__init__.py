"""The `thalweg` command: the only part that prints or exits."""

from thalweg.cli.commands import main

__all__ = ["main"]
