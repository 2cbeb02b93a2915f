"""DICOM files, through pydicom."""

from functools import partial
from typing import IO, Any

import numpy as np

from ..errors import InputError
from ..extras import import_extra
from .pages import Decoded, Stack, StoredPage


def is_dicom(start: bytes) -> bool:
    return start[128:132] == b"DICM"


def dicom_stack(file: IO[bytes], name: str) -> Stack:
    dataset = import_extra("pydicom", "dicom", f"{name}: reading DICOM").dcmread(file)
    if "PixelData" not in dataset:
        raise InputError(f"{name}: this DICOM file holds no picture, or is cut short; export the picture itself.")
    count = int(dataset.get("NumberOfFrames") or 1)
    if count > len(dataset.PixelData):
        raise EOFError("some of its frames are not in the file")

    def page(index: int) -> StoredPage:
        return StoredPage((dataset.Columns, dataset.Rows), 1, partial(_decoded, dataset, index, count, name))

    return [[partial(page, index) for index in range(count)]]


def _decoded(dataset: Any, index: int, count: int, name: str) -> Decoded:
    """The stored values, without the viewer's window, and with white highest."""
    import imagecodecs
    from pydicom import encaps, pixels, uid

    syntax, kind = dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation
    if dataset.SamplesPerPixel == 1 and syntax in (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes):
        # For these, which most X-rays use, pydicom would need further packages.
        decode = imagecodecs.jpegls_decode if syntax in uid.JPEGLSTransferSyntaxes else imagecodecs.jpeg_decode
        values = decode(encaps.get_frame(dataset.PixelData, index, number_of_frames=count))
        if dataset.PixelRepresentation:
            unused = 8 * values.itemsize - dataset.BitsStored
            values = (values << unused).view(f"i{values.itemsize}") >> unused
    elif syntax in uid.MPEGTransferSyntaxes or not pixels.get_decoder(syntax).is_available:
        raise InputError(f"{name}: its compression, {syntax.name}, is not read; export it uncompressed.")
    else:
        values = pixels.pixel_array(dataset, index=index)
    if kind == "PALETTE COLOR":
        values = pixels.apply_color_lut(values, dataset)
    elif kind == "MONOCHROME1":
        values = ~values if dataset.PixelRepresentation else np.subtract(2**dataset.BitsStored - 1, values)
    return Decoded(values, is_lossy=dataset.get("LossyImageCompression") == "01")
