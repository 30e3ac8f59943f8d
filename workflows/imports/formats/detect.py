"""Reads a file of any supported format into a table. Its content decides, never its name."""

import hashlib
import re
from dataclasses import replace

import chardet
from django.utils.translation import gettext as _

from workflows.errors import Invalid
from workflows.imports.formats.csv_file import read_delimited
from workflows.imports.formats.json_file import read_records
from workflows.imports.formats.xlsx_file import read_workbook
from workflows.imports.names import Names
from workflows.imports.tables import MOST_BYTES, Options, Table, require_size

ENCODINGS = [
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "gb18030",
    "cp1252",
]
ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# Also behind a comment or a code fence, so that the error is about JSON and not about CSV.
JSON = re.compile(r'\s*((//|#|```).*\s*)?(\{\s*["}]|\[\s*[{\]])')


def read_table(content: bytes, names: Names, options: Options) -> Table:
    require_size(len(content))
    return replace(_read(content, names, options), digest=hashlib.sha256(content).hexdigest())


def _read(content: bytes, names: Names, options: Options) -> Table:
    if content.startswith(ZIP):
        return read_workbook(content, names, options)
    if content.startswith(OLD_EXCEL):
        raise Invalid(
            _("This workbook is in the old xls format, or has a password. Save it as xlsx.")
        )
    text = _decoded(content, options).lstrip("\ufeff")
    return read_records(text, names) if JSON.match(text) else read_delimited(text, names, options)


def _decoded(content: bytes, options: Options) -> str:
    encoding = (
        options.encoding
        or chardet.detect(content, include_encodings=ENCODINGS, max_bytes=MOST_BYTES)["encoding"]
    )
    try:
        return content.decode(encoding or "utf-8")
    except (LookupError, ValueError):
        message = _(
            "The file is not %(encoding)s text. Save it as UTF-8, or name its encoding with "
            "%(control)s."
        )
        words = {"encoding": (encoding or "utf-8")[:40], "control": options.control("encoding")}
        raise Invalid(message % words) from None
