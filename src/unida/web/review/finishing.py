"""Taking the work away: as a new run, or as files."""

import itertools
import shlex
import tempfile
from pathlib import Path

from unida.adapter import Adapter
from unida.data.tables import write_table
from unida.errors import UnidaError
from unida.web.overview import Json
from unida.web.review.questions import Precision
from unida.web.review.session import Session


def free_name(session: Session) -> str:
    names = (f"{session.folder.name}-{number}" for number in itertools.count(2))
    return next(name for name in names if not session.folder.with_name(name).exists())


def save(session: Session, name: str, precision: Precision | None = None) -> Json:
    """With a precision, the checks measure the model and set its cut. Without, the model learns from them too."""
    if not name.strip(". ") or Path(name).name != name or "\0" in name:
        raise UnidaError("Give the new run a plain folder name. It is saved beside this one.")
    if (folder := session.folder.with_name(name)).exists():
        raise UnidaError(f"{folder} exists. Choose another name.")
    checks = {session.data.target.names[row]: label for row, label in session.checks.items()}
    adapter = Adapter.load(session.folder)
    if session.edits:
        adapter.update(labels=checks if checks and not precision else None)
    if checks and precision:
        adapter.accept(checks, precision)
    adapter.save(folder)
    return {"path": shlex.quote(str(folder))}


def download(session: Session, name: str) -> bytes:
    target, labels = session.data.target, session.data.labels
    tables = {
        "labels.csv": [
            (path, labels[key]) for path, key in zip(target.names, target.digests, strict=True) if key in labels
        ],
        "checks.csv": [(target.names[row], label) for row, label in session.checks.items()],
    }
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "download.csv")
        if name in tables:
            write_table(file, ("path", "label"), tables[name])
        elif name == "predictions.csv":
            session.view.predictions.to_csv(file)
        else:
            raise UnidaError("There is no such file.")
        return file.read_bytes()
