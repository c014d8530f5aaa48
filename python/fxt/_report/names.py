"""A row by the name that the page shows."""

import pyarrow as pa
import pyarrow.compute as pc

from fxt._errors import DataError, SettingError
from fxt._ranking import rank
from fxt._report.evidence import Evidence, Replay
from fxt._sweep_folder import Folder


def row_number(summary: pa.Table, row: int | str | None) -> int | None:
    """Returns the row that has a name in `cell`. Anything but a name is passed on as it is."""
    if not isinstance(row, str):
        return row
    names = summary["cell"]
    if (number := int(pc.index(names, row.encode(errors="replace").decode()).as_py())) < 0:
        known = " to ".join(dict.fromkeys(repr(names[end].as_py()) for end in (0, -1))) if len(names) else "none"
        raise SettingError(f"no row is named {row!r:.80}; the names are those in the summary's cell column: {known}")
    return number


def evidence_of_folder(folder: Folder, name: str | None) -> Evidence:
    """Is `Evidence.of_folder` for any row."""
    summary, manifest = folder.summary, folder.manifest
    if (row := row_number(summary, name)) is None:
        return Evidence.of_folder(folder)
    evidence = Evidence(summary, rank(summary), row, manifest["settings"], {}, lambda: folder.periods, None)
    try:
        result = folder.replay(row)
    except (DataError, OSError) as error:
        evidence.why_not = str(error)
        evidence._recall(folder)
    else:
        evidence.settings, evidence.replay = result.settings(), Replay(result, 0)
    evidence.about = evidence._about(manifest)
    if len(summary) < manifest["backtests"]:
        missing = f"only {len(summary):,} of the run's {manifest['backtests']:,} backtests are finished and counted"
        evidence.about["warnings"].append(missing)
    return evidence
