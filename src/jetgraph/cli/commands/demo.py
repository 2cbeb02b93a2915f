"""`jetgraph demo`"""

from pathlib import Path
from typing import Annotated

import typer

from ...files import check_outputs, write_bytes
from .. import options
from ..printing import Column, Printer, text_column

Folder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For the pictures.")]


def command(
    output: Folder = Path("jetgraph-demo"), as_json: options.Json = False, force: options.Force = False
) -> None:
    """Run each job on photographs that come with scikit-image, and draw the results."""
    from ...demo import NAMES, demonstrate
    from ...pictures import encode_picture
    from ...pictures.saving import is_our_output

    files = {name: output / f"{name}.png" for name in NAMES}
    # An earlier demonstration's pictures are no loss.
    check_outputs([file for file in files.values() if not is_our_output(file)], (), force)
    print_record = Printer([text_column("image", files.values()), Column("summary")], as_json)
    for name, image, summary in demonstrate():
        write_bytes(files[name], encode_picture(image))
        print_record({"image": str(files[name]), "job": name, "summary": summary})
