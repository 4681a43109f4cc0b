"""Fills a template, and embeds its style, script and data."""

import base64
import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from metashard.model.result import Finding
from metashard.report import RunFacts, wording
from metashard.report.marked_label import marked_label
from metashard.report.naming import everyday_name, share_unit
from metashard.report.numbers import plural
from metashard.report.statuses import (
    NOT_VALID,
    OUTCOMES,
    RESULTS,
    ROLES,
    STATUSES,
    VERDICTS,
    outcome_label,
    result_tone,
    tone_of,
)
from metashard.verdict.ingredients import common_name
from metashard.verdict.records import Criteria
from metashard.version import __version__

_FOLDER = Path(__file__).parent
_OF_AMPLICONS = ("min_fragments", "max_divergence")  # the other settings of the model are for shotgun reads


def render(
    template: str, scripts: tuple[str, ...], facts: RunFacts, criteria: Criteria, libraries: set[str], **values: object
) -> str:
    """`libraries` are those of the samples that the page is about."""
    settings = {**facts.settings, **vars(criteria)}
    if libraries == {"amplicon"}:
        settings = {key: value for key, value in settings.items() if key in _OF_AMPLICONS or key in vars(criteria)}
    return render_page(template, scripts, facts=facts, criteria=criteria, settings=settings, **values)


def render_page(template: str, scripts: tuple[str, ...], **values: object) -> str:
    """A page that is of no single run has None for its `facts`."""
    script = '"use strict";\n' + "\n".join(map(_static, scripts))
    page = _environment().get_template(template)
    return page.render(
        style=Markup(_static("screen.css") + _static("print.css")),
        script=Markup(script),
        # The page's policy lets this script run and no other.
        script_digest=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        **values,
    )


def with_data(page: str, data: object) -> str:
    """Add what the script reads. This comes last, so that the data can fill the room that the page leaves."""
    before, end, after = page.rpartition("</body>")
    return f'{before}<script type="application/json" id="data">{as_json(data)}</script>\n{end}{after}'


def page_of(sample: str) -> str:
    """Its address, from a run-wide page."""
    return f"samples/{quote(sample, safe='')}/report.html"


def clade_name(facts: RunFacts) -> str:
    """Of `share_within`."""
    taxid = facts.taxonomy.find(str(facts.settings.get("share_within") or ""))
    return facts.taxonomy[facts.taxonomy.species_of(taxid)].name if taxid else ""


def as_json(data: object) -> str:
    """ASCII that cannot close the element it stands in."""
    return json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


@pass_context
def _everyday_name(context: Context, taxon: Any) -> str:
    """Of a finding, or of any other record with a name."""
    return everyday_name(taxon, context["facts"].taxonomy) if isinstance(taxon, Finding) else common_name(taxon.name)


def _css_string(text: str) -> Markup:
    """For a sheet's margins, where Chromium ignores overflow-wrap: a word too long for them is broken here."""
    text = re.sub(r"(\S{34})(?=\S)", "\\1\n", text)
    return Markup('"' + "".join(letter if letter.isalnum() else f"\\{ord(letter):06x} " for letter in text) + '"')


@cache
def _static(name: str) -> str:
    return (_FOLDER / "static" / name).read_text(encoding="utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        bytecode_cache=FileSystemBytecodeCache(pattern=f"metashard-{__version__}-%s.cache"),
        optimized=False,  # compiling takes longer than drawing
    )
    environment.filters.update(
        as_set=wording.as_set,
        bases=wording.bases,
        common_name=common_name,
        count=wording.count,
        css_string=_css_string,
        everyday_name=_everyday_name,
        figure=wording.figure,
        marked_label=marked_label,
        outcome_label=outcome_label,
        page_of=page_of,
        percent=wording.percent,
        plural=plural,
        result_tone=result_tone,
        roughly=wording.roughly,
        setting=wording.setting,
        signed=wording.signed,
        tone=tone_of,
        unbroken=wording.unbroken,
        upper_bound=wording.upper_bound,
        without_folders=wording.without_folders,
    )
    environment.globals.update(
        interval=wording.interval,
        share_unit=share_unit,
        NOT_VALID=NOT_VALID,
        OUTCOMES=OUTCOMES,
        RESULTS=RESULTS,
        ROLES=ROLES,
        STATUSES=STATUSES,
        VERDICTS=VERDICTS,
    )
    return environment
