"""Every example in the manual runs, every command that it names exists, and every link leads somewhere."""

import re
import shlex

import pandas as pd
import pytest
import typer

from cdlcca.main import app
from cdlcca_trainer.demo.synthetic import Population
from tests.docs.manual import PAGES, ROOT, Reader, examples
from tests.support.command import Command


def names(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def reader(tmp_path_factory, postgres):
    """One who has followed the README, with two files of their own."""
    reader, people = Reader(Command(tmp_path_factory.mktemp("manual"))), Population(300)
    for name in ("books", "music"):
        sample = people.rate(name, 96, 5000)
        users = ["ann", "bob", *(f"u{number}" for number in range(2, people.size))]
        rows = {
            "user": [users[user] for user in sample.users],
            "item": [f"{name[0]}{item}" for item in sample.items],
        }
        pd.DataFrame(rows | {"rating": sample.ratings}).to_csv(reader.folder / f"{name}.csv", index=False)
    try:
        with postgres.empty_database() as url:
            reader.printed = reader.follow(ROOT / "README.md")
            reader.blanks["postgresql://…"] = url
            yield reader
    finally:
        reader.leave()


def test_the_readme_leads_to_a_personal_recommendation(reader):
    assert '"basis":"personal"' in reader.printed


@names([page for page in PAGES[1:] if any(examples(page))])
def test_the_examples_run(reader, page):
    reader.blanks["music-20270102T110000-5c1e"] = max(reader.folder.glob(".cdlcca/models/music-*")).name
    assert reader.follow(page)


@names(PAGES)
def test_the_commands_and_flags_in_the_text_exist(page):
    for quoted in re.findall(r"(?<!`)`cdlcca ([a-z][^`]*)`", page.read_text()):
        command, words = typer.main.get_command(app), shlex.split(quoted)
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= known, quoted


@names(PAGES)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
