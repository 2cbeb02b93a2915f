"""Finds the commands, and gives all of them the same errors and exit statuses."""

import atexit
import functools
import gc
import importlib
import inspect
import logging
import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

from .. import __version__
from ..errors import InputError
from . import commands
from .options import with_options
from .printing import complain, note

BAD_CALL = 2

# Every other command takes --channel and --page.
READ_NO_PICTURES = ("demo", "solve", "list", "remove")
PLANE_HELP = {
    "channel": "Read this channel, counted from 1, of files that have several.",
    "page": "Read this page, counted from 1, of TIFF and DICOM stacks.",
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0 if it is done, 1 if some inputs failed, 2 for a bad call."""
    # The threads are our own. Those of a BLAS would compete with them, and take time to start.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    os.environ["PYTHONSAFEPATH"] = "1"  # extra processes must not import from the user's working folder
    for decoder in ("imagecodecs", "tifffile"):  # their remarks name no file, and a bad file has its own message
        logging.getLogger(decoder).setLevel(logging.CRITICAL)
    if arguments is None:  # the process is ours
        # Start-up makes a few hundred thousand objects that live for ever. Searching them for cycles, again and again
        # and once more on exit, would take a fifth of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that drafts are removed
    build_app()(None if arguments is None else list(arguments), prog_name="jetgraph")


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_options)
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        if isinstance(command, typer.Typer):
            group = typer.Typer(help=command.info.help, no_args_is_help=True, rich_markup_mode=None)
            for member in command.registered_commands:
                group.command(member.name)(_guarded(_with_plane(member.name, member.callback)))
            app.add_typer(group, name=module.name)
        else:
            app.command(module.name)(_guarded(_with_plane(module.name, command)))
    return app


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"jetgraph {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Show it one example: find, identify, landmark, label and track an object, with no training."""


def _with_plane(name: str | None, command: Any) -> Callable[..., None]:
    if name in READ_NO_PICTURES:
        return command

    @functools.wraps(command)
    def run(channel: int | None, page: int | None, **options: Any) -> None:
        from ..pictures import choose_plane

        with choose_plane(channel, page):
            command(**options)

    added = {
        axis: (Annotated[int | None, typer.Option(metavar="N", help=text)], None) for axis, text in PLANE_HELP.items()
    }
    return with_options(run, inspect.signature(command).parameters.values(), added)


def _guarded(command: Any) -> Callable[..., None]:
    @functools.wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        from numba.core import event

        from ..runtime.parallel import thread_count

        class CompileNotice(event.Listener):
            is_given = False

            def on_start(self, event: object) -> None:
                if not self.is_given:
                    self.is_given = True
                    note("Compiling for this machine. It takes some seconds, on the first run only.")

            def on_end(self, event: object) -> None:
                pass

        if hasattr(sys.stdout, "reconfigure"):  # a file name that the terminal cannot show must not end the run
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            thread_count()  # a bad setting is one bad call, not a failure of every picture
            with event.install_listener("numba:compile", CompileNotice()), warnings.catch_warnings():
                warnings.simplefilter("default", UserWarning)
                warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
                command(*arguments, **options)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:  # such as a full disk under standard output
            complain(str(error))
            raise typer.Exit(BAD_CALL) from None

    return run
