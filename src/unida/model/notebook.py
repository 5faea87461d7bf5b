"""How predictions and a model show in a notebook: the commonest labels, each with a few pictures."""

import base64
import io
from collections import Counter
from html import escape
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from unida.data.classes import UNKNOWN
from unida.data.images import Unreadable, decode_all

if TYPE_CHECKING:
    from unida.model.predictions import Predictions

LABELS, EXAMPLES, SIDE = 10, 5, 72


def model_html(method: str, predictions: "Predictions") -> str:
    title = f"<p><b>Adapter</b> ({escape(method)}) with {len(predictions.classes):,} classes. On its target:</p>"
    return title + predictions_html(predictions)


def predictions_html(predictions: "Predictions") -> str:
    counts = Counter(predictions.label.tolist())
    shown = sorted(counts, key=lambda label: (label != UNKNOWN, -counts[label]))[:LABELS]
    rows = []
    for label in shown:
        own = np.flatnonzero(predictions.label == label)
        own = own[np.argsort(-predictions.confidence[own], kind="stable")]
        spread = own[np.linspace(0, len(own) - 1, min(EXAMPLES, len(own))).astype(int)]
        cells = (
            escape(str(label)),
            f"{len(own):,}",
            f"{predictions.confidence[own].mean():.0%}",
            _images(predictions, spread),
        )
        rows.append("<tr>" + "".join(f'<td style="text-align:left">{cell}</td>' for cell in cells) + "</tr>")
    header = "".join(
        f'<th style="text-align:left">{each}</th>' for each in ("Label", "Images", "Confidence", "Surest to least sure")
    )
    rest = f"<p>And {len(counts) - len(shown):,} more labels.</p>" if len(counts) > len(shown) else ""
    summary = f"<p>{len(predictions):,} images, {counts[UNKNOWN]:,} of them unknown.</p>"
    return f"{summary}<table><tr>{header}</tr>{''.join(rows)}</table>{rest}"


def _images(predictions: "Predictions", rows: np.ndarray) -> str:
    pictures = predictions.pictures
    found = {row: pictures[row] for row in rows if pictures is not None and pictures[row] is not None}
    tags = (
        f'<img src="data:image/jpeg;base64,{jpeg}" alt="{escape(str(predictions.path[row]))}" style="display:inline">'
        for row, jpeg in zip(found, decode_all(found.values(), SIDE, _thumbnail), strict=True)
        if not isinstance(jpeg, Unreadable)
    )
    return " ".join(tags)


def _thumbnail(image: Image.Image) -> str:
    image.thumbnail((SIDE, SIDE))
    image.info = {}  # a comment would be copied into the JPEG
    image.save(jpeg := io.BytesIO(), "JPEG")
    return base64.b64encode(jpeg.getvalue()).decode()
