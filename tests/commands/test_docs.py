"""The manual's examples are run.

A fenced block whose language is followed by a name is a file. A `console` block is commands and
what they print on stdout. Any other `pig` block must pass `check`, and a `python` block must run.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pigstream.api import compile_script
from pigstream.functions.builtins import BUILTINS
from tests.support.workspace import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    return re.findall(r"^```(\w*) ?(\S*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(e[0] == "pig" for e in examples(page))],
    ids=lambda p: p.name,
)
def test_examples(page, work, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for language, name, text in examples(page):
        if name:
            work.write(name, text)
        elif language == "pig":
            assert compile_script(work.write("example.pig", text)).topology.bolts
        elif language == "python":
            subprocess.run([sys.executable, "-c", text], check=True)
        elif language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                assert subprocess.check_output(command, shell=True, text=True) == shown


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_built_in_is_listed():
    listed = {word for page in PAGES for word in re.findall(r"\w+", page.read_text())}
    assert {name.rpartition(".")[2] for name in BUILTINS} - listed == set()
