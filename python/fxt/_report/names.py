"""A row by the name that the page shows."""

import pyarrow as pa
import pyarrow.compute as pc

from fxt._errors import SettingError


def row_number(summary: pa.Table, row: int | str | None) -> int | None:
    """Returns the row that has a name in `cell`. Anything but a name is passed on as it is."""
    if not isinstance(row, str):
        return row
    names = summary["cell"]
    if (number := int(pc.index(names, row.encode(errors="replace").decode()).as_py())) < 0:
        known = " to ".join(dict.fromkeys(repr(names[end].as_py()) for end in (0, -1))) if len(names) else "none"
        raise SettingError(f"no row is named {row!r:.80}; the names are those in the summary's cell column: {known}")
    return number
