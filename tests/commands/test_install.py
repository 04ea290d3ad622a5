"""The command works away from the checkout, however it was installed."""

import shutil
import subprocess
import sys

import pytest

from tests.support.workspace import ROOT


def call(*command):
    subprocess.run(list(map(str, command)), check=True)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_word_count_runs_once_installed(work, source):
    copy, pip = work.folder / "copy", work.folder / "venv/bin/pip"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    call(sys.executable, "-m", "venv", "venv")
    if source == "wheel":
        call(pip, "wheel", "-q", "--no-deps", copy)
        call(pip, "install", "-q", f"{next(work.folder.glob('*.whl'))}[all]")
    else:
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
            call(*git, *step)
        call(pip, "install", "-q", f"git+file://{copy}")
    shutil.copytree(copy / "topologies/word_count", "example")
    shutil.rmtree(copy)

    binds = ["--bind", "sentences=example/sentences.txt", "--bind", "word-counts=out"]
    call("venv/bin/pigstream", "run", "example/word_count.pig", *binds, "--processes", "2")
    counts = {row["word"]: row["n"] for row in work.objects()}
    assert counts == {"obama": 2, "wins": 1, "elections": 1, "care": 1}
