import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import PAGES, ROOT, prose_of

pytestmark = pytest.mark.one_backend

_CODE = re.compile(r"`[^`\n]*`")
_TARGET = re.compile(r"""(?:\]\(|^\[[^]]+\]: +|\b(?:src|href)=")([^\s)"]+)""", re.M)


def links_of(page):
    """The file and the anchor of each relative link."""
    for target in map(urlsplit, _TARGET.findall(_CODE.sub("", prose_of(page)))):
        if not target.scheme:
            file = (ROOT / page).parent / unquote(target.path) if target.path else ROOT / page
            yield file.resolve(), target.fragment


def anchors_of(file):
    """As GitHub makes them: a repeated heading is numbered from its second use."""
    headings = re.findall(r"^#+ +(.*)", prose_of(file), re.M)
    slugs = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_and_anchors_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and file.suffix == ".md" and anchor not in anchors_of(file))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    linked = {file for file, _ in links_of("README.md")}
    assert [page for page in PAGES[1:] if (ROOT / page).resolve() not in linked] == []
