"""The examples, and what the README shows of them."""

import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture
def with_examples(samebits):
    shutil.copytree(ROOT / "examples", samebits.folder / "examples")
    return samebits


@pytest.mark.parametrize(("name", "cause"), [("histogram.py", "race"), ("dot.cu", "order")])
def test_an_example_has_the_cause_that_it_describes(with_examples, name, cause):
    assert cause in with_examples("why", f"examples/{name}").causes


def test_the_readme_shows_what_the_demo_prints(with_examples):
    result = with_examples("why", "examples/variance.py")
    shown = (ROOT / "README.md").read_text().split("$ samebits why examples/variance.py\n")[1].split("```")[0]
    printed = " ".join((result.stdout + result.stderr).split())
    for part in shown.split("..."):
        assert " ".join(part.split()) in printed
