"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def with_its_needs(page):
    """A page that needs R starts with a line such as ``<!-- needs: glmnet, grpreg -->``."""
    needs = re.match(r"<!-- needs: (.*?) -->", page.read_text("utf-8"))
    marks = [pytest.mark.r(*needs[1].replace(",", " ").split())] if needs else []
    return pytest.param(page, marks=marks, id=page.name)


@pytest.mark.parametrize("page", [with_its_needs(page) for page in PAGES])
def test_the_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    try:
        for block in FENCED.finditer(text):
            if block[1] == "python":
                padding = "\n" * text.count("\n", 0, block.start(2))  # true line numbers
                exec(compile(padding + block[2], str(page), "exec"), namespace)
    finally:
        plt.close("all")


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
