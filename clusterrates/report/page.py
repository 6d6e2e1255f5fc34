"""The report as one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from clusterrates.config.settings import Config
from clusterrates.report.blocks import Section
from clusterrates.report.figures.drawing import Drawing


def render_page(config: Config, sections: Sequence[Section], drawings: Mapping[str, Drawing]) -> str:
    """The page, with each figure's image, from `drawings` by name, inside it."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"kind": _kind, "typeset": _typeset, "base64": lambda data: b64encode(data).decode()}
    return environment.get_template("page.html").render(config=config, sections=sections, drawings=drawings)


def _kind(block: Any) -> str:
    return type(block).__name__


def _typeset(text: str) -> Markup:
    return escape(text).replace("⊕", Markup("<sub>⊕</sub>"))
