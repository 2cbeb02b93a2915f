import re
import shlex
from pathlib import Path

import pytest
import typer.main

from docs import api
from jetgraph.cli.app import build_app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("".join(blocks(page, "python")), page.name, "exec"), {"__name__": "__main__"})


def test_the_commands_and_options_exist():
    app, checked = typer.main.get_command(build_app()), 0
    for page in PAGES:
        for line in re.findall(r"^(?:\$ )?jetgraph (.*)", "".join(blocks(page, "console")), re.MULTILINE):
            command, words = app, shlex.split(line, comments=True)
            while hasattr(command, "commands") and not words[0].startswith("-"):
                command = command.commands[words.pop(0)]
            known = {"--help"}.union(*(parameter.opts + parameter.secondary_opts for parameter in command.params))
            assert {word.split("=")[0] for word in words if word.startswith("--")} <= known, f"{page.name}: {line}"
            checked += 1
    assert checked > 10


def test_the_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert links and [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_api_reference_is_current():
    assert api.PAGE.read_text(encoding="utf-8") == api.page(), "run: python docs/api.py"


@pytest.mark.parametrize("entry", list(api.entries()), ids=lambda entry: entry.name)
def test_a_public_name_has_a_numpy_docstring(entry):
    sections = entry.sections
    listed = [item for title in ("Parameters", "Attributes") for item in api.items(sections.get(title, ""))]
    described = {name.strip(" *") for head, text in listed if text for name in head.partition(":")[0].split(",")}
    assert sections[""], "it has no summary"
    assert not set(entry.parameters) - described, "these parameters are not described"
    assert not entry.has_result or {"Returns", "Yields"} & set(sections), "it has no Returns"
