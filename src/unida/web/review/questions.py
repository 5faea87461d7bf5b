"""What the page can ask. Nothing here changes the run."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeInt

from unida.data.classes import UNKNOWN, loosely, match_class
from unida.data.names import composed
from unida.errors import UnidaError
from unida.features.text import embed_names
from unida.features.weights import SIGLIP
from unida.runs.learning import random_sample
from unida.runs.record import first_line, too_few_labels
from unida.web.overview import Json, measured
from unida.web.review.pictures import missing_pictures
from unida.web.review.session import Rows, Session

Precision = Annotated[float, Field(gt=0, lt=1)]

EXAMPLES = 3  # pictures beside each class on offer
BATCH = 10  # suggestions at a time
LIKELY, MATCHES = 5, 12  # classes on offer before and after a letter is typed


def welcome(session: Session) -> Json:
    data = session.run.data
    about = {"pictures": data.target.pictures is not None, "words": _reads(session)}
    return status(session) | about | {"notice": missing_pictures(data)}


def status(session: Session) -> Json:
    view, verdicts, expected = session.view, session.verdicts(), session.learner.expected_accuracy()
    return view.summary() | {
        "alarm": first_line(
            view.predictions, session.run.record["far_apart"] and too_few_labels(session.data, expected.value)
        ),
        "version": session.version,
        "undo": in_words(session.edits[-1]) if session.edits else None,
        "expected": {name: float(getattr(expected, name)) for name in ("value", "low", "high")},
        "measured": measured(int(verdicts.sum()), len(verdicts)),
        "classes": [(name, view.sizes[name]) for name in session.learner.classes],
        "groups": view.group_sizes.most_common(),
    }


def in_words(edit: Json) -> str:
    if edit["op"] == "rename":
        return f"{edit['old']} is now {edit['new']}"
    if edit["op"] == "drop":
        return f"dropped {edit['name']}"
    count, names = len(edit["labels"]), set(edit["labels"].values())
    verb = "checked" if edit["op"] == "check" else "unlabelled" if names == {None} else "labelled"
    return f"{verb} {count:,} image{'s' * (count > 1)}" + (
        f" as {min(names)}" if len(names) == 1 and all(names) else ""
    )


def images(session: Session, rows: Rows) -> list[Json]:
    return session.view.images(row for row in rows if row < len(session.data.target))


def overview(session: Session) -> Json:
    view = session.view
    return {"groups": view.groups(), "classes": view.classes(12_000), **view.doubtful_source(200)}


def suggest(session: Session, skipped: Rows) -> list[Json]:
    return session.view.images(session.learner.suggest(BATCH, [*skipped, *session.checks]))


def sample(session: Session, precision: Precision) -> Json:
    """The next image to check, and what the checks so far allow."""
    data, acceptance = session.data, session.acceptance(precision)
    checked = {data.target.digests[row] for row in session.checks}  # and so are their copies
    shuffled = random_sample(data, len(data.target), session.run.record["seed"])
    drawn = next((row for row in shuffled if data.target.digests[row] not in checked), None)
    return {
        "image": None if drawn is None else session.view.images([drawn])[0],
        "acceptance": {"cut": acceptance.cut, "share": acceptance.share, "more": acceptance.more_checks},
    }


def rows(
    session: Session,
    show: str = "all",
    order: Literal["unsure", "sure", "name"] = "unsure",
    name: str = "",
    words: str = "",
    like: NonNegativeInt | None = None,
) -> list[int]:
    """Every row that `show` and `name` let through, in the order asked for."""
    target, confidence = session.data.target, session.view.predictions.confidence
    found = np.arange(len(target))[_shown(session, show)]
    if part := composed(name).casefold():
        found = found[[part in composed(target.names[row]).casefold() for row in found.tolist()]]
    if like is not None or words:
        wanted = _embedded(session, words) if like is None else target.features[min(like, len(target) - 1)]
        key = -(target.features @ wanted) / session.lengths
    elif order == "name":
        return sorted(found.tolist(), key=target.names.__getitem__)
    else:
        key = confidence if order == "unsure" else -confidence
    return found[np.argsort(key[found], kind="stable")].tolist()


def options(
    session: Session,
    text: str,
    rows: Rows | None = None,
    renaming: str | None = None,
    suggested: list[str] | None = None,
) -> list[Json]:
    """The classes to offer for some images: the likeliest, or those that `text` may mean."""
    chances = _chances(session, rows) if rows else {}
    names = [name for name in session.names if name != renaming]
    ranked = sorted([*names, *[UNKNOWN] * (renaming is None)], key=lambda name: -chances.get(name, 0))

    def option(name: str, **more: object) -> Json:
        return {
            "name": name,
            "probability": chances.get(name),
            "examples": session.view.examples(name, EXAMPLES),
            **more,
        }

    def typed(name: str, **more: object) -> Json:
        match = match_class(name, names).name
        return option(match, **more) if match else option(composed(name).strip(), new=True, **more)

    if not text.strip():
        given = [session.view.predictions.label[rows[0]]] if rows and len(rows) == 1 else []  # what Enter confirms
        plausible = [name for name in ranked[:LIKELY] if chances.get(name, 1) >= 0.005]
        likely = dict.fromkeys([*given, *ranked[:3], *plausible, *[UNKNOWN] * (renaming is None)])
        return [*(typed(name, hint="suggested") for name in suggested or ()), *map(option, likely)]
    (match, near), part = match_class(text, names), loosely(text)
    holding = [name for name in ranked if part in loosely(name) and name != match]
    holding.sort(key=lambda name: not loosely(name).startswith(part))
    offered = [*map(option, holding[:MATCHES]), *(option(name, near=True) for name in near if name not in holding)]
    return [typed(text), *offered] if match else [*offered, typed(text)]


def _chances(session: Session, rows: Rows) -> dict[str, float]:
    session.digests(rows)
    answers = session.learner.model.predict(session.data.target.take(rows))
    assert answers.probabilities is not None
    return dict(zip([*answers.classes, UNKNOWN], answers.probabilities.mean(0).tolist(), strict=True))


def _shown(session: Session, show: str) -> np.ndarray | slice:
    view = session.view
    match show.partition(":"):
        case "class", _, name:
            return view.predictions.label == name
        case "group", _, name:
            return view.predictions.group == name
        case "unknown", _, _:
            return view.predictions.label == UNKNOWN
        case "yours", _, _:
            return session.data.labelled
        case "unlabelled", _, _:
            return ~session.data.labelled
        case "changed", _, _:
            return session.changed
        case "contradictions", _, _:
            return np.array(session.learner.contradictions(), dtype=int)
    return slice(None)


def _reads(session: Session) -> bool:
    model = session.run.model  # fine-tuning moves the images' features away from the texts'
    return model.spec is not None and model.spec.name == SIGLIP and model.network is None


def _embedded(session: Session, words: str) -> np.ndarray:
    spec = session.run.model.spec
    if not (spec and _reads(session)) or (embedded := embed_names([words], spec)) is None:
        raise UnidaError("This run's backbone cannot read words. Search by file name, or by likeness to an image.")
    return embedded[0]
