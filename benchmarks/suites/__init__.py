"""One module a suite; its `run(data)` yields rows."""
