"""Runs the command in this process."""

import io
import json
import os
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

import pytest

from jetgraph.cli import main


@dataclass(frozen=True)
class Result:
    status: int
    out: str
    err: str

    @property
    def records(self):
        """What `--json` printed."""
        return [json.loads(line) for line in self.out.splitlines()]


def run(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with patch.dict(os.environ), redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return Result(stop.value.code or 0, out.getvalue(), err.getvalue())
