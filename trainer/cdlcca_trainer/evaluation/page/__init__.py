"""`report.html`: one file, with no script and nothing fetched, made from the results alone."""

from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from cdlcca_trainer.evaluation import names
from cdlcca_trainer.evaluation.page import plots, sentences


def render(results: dict[str, Any]) -> str:
    """Returns the report's HTML for these `results`."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page, style = (
        files(__name__).joinpath(name).read_text("utf-8") for name in ("report.html", "report.css")
    )
    return environment.from_string(page).render(
        results, style=style, names=names, plots=plots, sentences=sentences
    )
