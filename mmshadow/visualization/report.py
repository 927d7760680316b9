"""A test run as one HTML page that needs no other file."""

import base64
from collections.abc import Mapping
from html import escape

import cv2
import numpy as np

STYLE = """
body { font: 15px system-ui, sans-serif; margin: 2em auto; max-width: 70em; padding: 0 1em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { border-bottom: 1px solid #ccc; padding: .3em .8em; text-align: right }
th:first-child { text-align: left }
figure { margin: 1em 0 } img { max-width: 100% }
"""
PICTURE_WIDTH = 1100


def metric_table(metrics: Mapping[str, float]) -> list[list[str]]:
    """Keys like `SBU/BER` as rows of text, headings first."""
    rows: dict[str, dict[str, str]] = {}
    for key, value in metrics.items():
        group, _, name = key.rpartition("/")
        rows.setdefault(group or "all", {})[name] = (
            str(value) if isinstance(value, int) else f"{value:.2f}"
        )
    columns = list(dict.fromkeys(name for row in rows.values() for name in row))
    body = [[group, *(row.get(name, "") for name in columns)] for group, row in rows.items()]
    return [["", *columns], *body]


def _image(data: bytes, kind: str, text: str) -> str:
    encoded = base64.b64encode(data).decode()
    return f'<img alt="{escape(text)}" src="data:image/{kind};base64,{encoded}">'


def _figure(name: str, picture: np.ndarray) -> str:
    scale = min(1, PICTURE_WIDTH / max(picture.shape))
    size = [max(1, round(scale * side)) for side in picture.shape[1::-1]]
    jpeg = cv2.imencode(".jpg", cv2.resize(picture, size, interpolation=cv2.INTER_AREA))[1]
    image = _image(jpeg.tobytes(), "jpeg", name)
    return f"<figure><figcaption>{escape(name)}</figcaption>{image}</figure>"


def render_report(
    *,
    title: str,
    metrics: Mapping[str, float],
    charts: Mapping[str, bytes],
    worst: Mapping[str, np.ndarray],
) -> str:
    headings, *rows = ([escape(cell) for cell in row] for row in metric_table(metrics))
    lines = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>',
        f"<style>{STYLE}</style><h1>{escape(title)}</h1>",
        f"<table><tr><th>{'<th>'.join(headings)}",
        *(f"<tr><th>{'<td>'.join(row)}" for row in rows),
        "</table><h2>Curves</h2>",
        *(_image(png, "png", name) for name, png in charts.items()),
        "<h2>Worst cases</h2><p>The label is on the left, in green. The prediction follows.</p>",
        *(_figure(name, picture) for name, picture in worst.items()),
    ]
    return "\n".join(lines)
