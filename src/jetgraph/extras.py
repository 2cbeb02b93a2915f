"""Packages that only some features need."""

from importlib import import_module
from typing import Any

from .errors import InputError


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Import a module that comes with an extra, or say how to get it. `purpose` starts the sentence."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"{purpose} needs the extra {extra!r}; run: pip install 'jetgraph[{extra}]'") from error
