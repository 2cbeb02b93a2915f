"""The `jetgraph` command: arguments and printing. Each module in `commands` is one command."""

from .app import main

__all__ = ["main"]
