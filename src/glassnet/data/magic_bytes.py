"""Recognises, by their magic bytes, the files that are often mistaken for data."""

import re

_MAGIC_BYTES = {
    rb"\s*<(!doctype|html|head|body|\?xml|error)": "a web page, probably an error message from a download. Fetch the "
    "data itself",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the file itself, with `git lfs pull`",
    rb"\x80[\x02-\x05]|\(dp\d|\(lp\d": "a pickle, which can run code and is never loaded. If you trust it, open it in "
    "Python, and save its arrays with np.savez(FILE, x=inputs, y=labels)",
    rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)": "a HEIC photo, as iPhones save them. Export it as JPEG or PNG",
    rb"\xd0\xcf\x11\xe0": "an old Excel file (.xls), or one with a password. Save it as .xlsx or CSV",
    rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:': "JSON. Save its table as CSV, or to learn it as running text, give --task text",
    rb"%pdf-": "a PDF. Export its table as CSV, or its page as PNG",
    rb"\x89hdf": "an HDF5 file. Save its arrays with np.savez(FILE, x=inputs, y=labels)",
    rb"7z\xbc\xaf|rar!|bzh\d1ay|\xfd7zxz|\x28\xb5\x2f\xfd|.{257}ustar": "an archive. Unpack it first",
    rb"$": "empty",
}


def describe_wrong_file(start: bytes) -> str | None:
    """Says what a file is and what to do about it, from its first few hundred bytes. None, if it is not recognised."""
    for pattern, description in _MAGIC_BYTES.items():
        if re.match(pattern, start, re.IGNORECASE | re.DOTALL):
            return description
    return None
