"""The Python reference is current, and the pages lead to one another."""

import inspect
import re
from pathlib import Path

import pytest

from docs import api

ROOT = Path(__file__).parents[1]
MANUAL = sorted(ROOT.glob("docs/*.md"))


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))


def anchors(page):
    titles = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_the_reference_is_current():
    assert api.PAGE.read_text(encoding="utf-8") == api.reference(), "Run python -m docs.api"


def test_every_public_name_has_a_docstring():
    bare = []
    for name, value in api.public_names().items():
        bare += [] if api.docstring(value) else [name]
        if inspect.isclass(value):
            bare += [f"{name}.{member.name}" for member in api.members(value) if not member.doc]
    assert bare == []


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *MANUAL], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in links(page):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert set(MANUAL) - {ROOT / path for path, _ in links(ROOT / "README.md")} == set()
