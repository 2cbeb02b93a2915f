"""One module a command, under the command's name.

Each has a `command`: a function with Typer's annotations, or a `typer.Typer` for a group. All are imported for
`--help`, so they import NumPy and the rest of the package inside their functions.
"""
