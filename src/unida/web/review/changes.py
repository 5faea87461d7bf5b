"""What the page can change. Each change is one line of the journal, and one step of undo."""

from pydantic import NonNegativeInt

from unida.data.classes import UNKNOWN, match_class
from unida.data.names import composed
from unida.errors import UnidaError
from unida.web.overview import Json
from unida.web.review.questions import in_words, status
from unida.web.review.session import Rows, Session


def label(session: Session, rows: Rows, name: str | None, new: bool = False) -> Json:
    """Without a name, take the user's labels away."""
    meant = None if name is None else _meant(name, new, session.names)
    return _record(session, {"op": "label", "labels": dict.fromkeys(session.digests(rows), meant)})


def confirm(session: Session, rows: Rows, version: int) -> Json:
    _check_version(session, version)
    labels = zip(session.digests(rows), session.view.predictions.label[rows], strict=True)
    return _record(session, {"op": "label", "labels": dict(labels)})


def check(session: Session, row: NonNegativeInt, name: str, new: bool = False) -> Json:
    return _record(session, {"op": "check", "labels": {session.digests([row])[0]: _meant(name, new, session.names)}})


def rename(session: Session, old: str, name: str, new: bool = False) -> Json:
    """To the name of another class, this is a merge."""
    meant = _meant(name, new, _others(session, old))
    return drop(session, old) if meant == UNKNOWN else _record(session, {"op": "rename", "old": old, "new": meant})


def drop(session: Session, name: str) -> Json:
    _others(session, name)
    return _record(session, {"op": "drop", "name": name})


def undo(session: Session, version: int) -> Json:
    _check_version(session, version)
    if not (edit := session.journal.undo()):
        raise UnidaError("There is nothing to undo.")
    session.catch_up()
    return _effect(session, f"Undone: {in_words(edit)}")


def _meant(typed: str, new: bool, classes: list[str]) -> str:
    """A name becomes a new class only on request."""
    name, (match, near) = composed(typed).strip(), match_class(typed, classes)
    if match:
        return match
    if not name or not new:
        raise UnidaError(f"There is no class {name!r}." + (f" Did you mean {near[0]!r}?" if near else ""))
    return name


def _others(session: Session, name: str) -> list[str]:
    if name not in session.learner.classes:
        raise UnidaError(f"There is no class {name!r}.")
    return [each for each in session.names if each != name]


def _check_version(session: Session, version: int) -> None:
    if version != session.version:
        raise UnidaError("Another tab has changed the labels. Look again, and repeat this.")


def _record(session: Session, edit: Json) -> Json:
    session.record(edit)
    return _effect(session, f"Saved: {in_words(edit)}")


def _effect(session: Session, done: str) -> Json:
    examples = session.view.images(session.changed[:8])
    return {"done": done, "changed": len(session.changed), "examples": examples, "status": status(session)}
