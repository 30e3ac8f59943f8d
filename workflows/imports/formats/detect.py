"""Reads a file of any supported format into a table. Its content decides, never its name."""

import codecs
import re

from charset_normalizer import from_bytes
from django.utils.translation import gettext as _

from workflows.errors import Invalid
from workflows.imports.formats.csv_file import read_delimited
from workflows.imports.formats.json_file import read_records
from workflows.imports.formats.xlsx_file import read_workbook
from workflows.imports.tables import Names, Options, Table, require_size

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030", "cp1252"]
ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# Also behind a comment or a code fence, so that the error is about JSON and not about CSV.
JSON = re.compile(r'\s*((//|#|```).*\s*)?(\{\s*["}]|\[\s*[{\]])')


def read_table(content: bytes, names: Names, options: Options) -> Table:
    require_size(len(content))
    if content.startswith(ZIP):
        return read_workbook(content, names, options)
    if content.startswith(OLD_EXCEL):
        raise Invalid(
            _("This workbook is in the old xls format, or has a password. Save it as xlsx.")
        )
    text = _decoded(content, options).lstrip("\ufeff")
    return read_records(text, names) if JSON.match(text) else read_delimited(text, names, options)


def _decoded(content: bytes, options: Options) -> str:
    encoding = options.encoding
    # Left to itself, the detector reads a short UTF-8 file's "€" as Windows-1252.
    if not encoding and b"\0" not in content and _is_utf8(content):
        encoding = "utf-8"
    if encoding:
        try:
            return content.decode(encoding)
        except (LookupError, ValueError):
            raise Invalid(
                _("The file is not %(encoding)s text.") % {"encoding": encoding[:40]}
            ) from None
    if (best := from_bytes(content, cp_isolation=ENCODINGS, threshold=1).best()) is None:
        message = _(
            "The file's encoding is not known. Save it as UTF-8, or name it with %(control)s."
        )
        raise Invalid(message % {"control": options.control("encoding")})
    return str(best)


def _is_utf8(content: bytes) -> bool:
    return (
        content.startswith(codecs.BOM_UTF8) or content.decode(errors="ignore").encode() == content
    )
