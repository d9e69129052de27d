"""Self-contained HTML pages."""

import html
from pathlib import Path

from aaa.report import terminal
from aaa.report.visible import visible

_TEMPLATES = Path(__file__).with_name("templates")


def render(template: Path, **context: object) -> str:
    """Fill in a template that extends page.html. Every value is escaped."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, _TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # a template is used once, so optimising it only costs time
    )
    environment.filters.update(percent=terminal.percent, interval=terminal.interval, p_value=terminal.p_value)
    return visible(environment.get_template(template.name).render(context)) + "\n"


def inline(page: str) -> str:
    """The page as a notebook shows it. The frame keeps its styles out of the notebook's."""
    return f'<iframe sandbox srcdoc="{html.escape(page)}" style="width:100%;height:44rem;border:0"></iframe>'
