"""The manual's examples run, and its links lead somewhere."""

import re

import pytest
from support import ROOT, run_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {page.name: re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S) for page in PAGES}


@pytest.mark.parametrize("name", [name for name, blocks in EXAMPLES.items() if blocks])
def test_examples_run(name):
    run_python("\n".join(EXAMPLES[name]))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings], anchor


def test_the_demo_checks_itself_and_names_the_device():
    said = run_python(f"import runpy; runpy.run_path({str(ROOT / 'examples' / 'quickstart.py')!r})").stdout
    assert re.match(r"device: .+\nresults: match NumPy's\nNumPy: .* ms\nvkarray: .* ms", said)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_source_files_that_are_named_exist(page):
    for path in re.findall(r"`((?:\w+/)+(?:\w+\.py)?)`", page.read_text("utf-8")):
        assert (ROOT / path).exists() or (ROOT / "vkarray" / path).exists(), path
