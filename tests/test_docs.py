"""The README and docs/ say what the product does."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import kernelindex_etl
from kernelindex_etl.cli.app import app
from kernelindex_etl.store.schema import view_definitions
from tests.support.upstream import git
from tests.support.warehouse import run_here

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
COMMANDS = [name for name in app if not name.startswith("-")]


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", text(page), re.DOTALL | re.MULTILINE)


def commands(page):
    """The arguments of each command in a code block or a table, with the output that the page shows for it."""
    shown = dict(re.findall(r"^\$ kernelindex-etl (.*)\n((?:[^$`\n].*\n)*)", text(page), re.MULTILINE))
    for in_block, in_table in re.findall(
        r"^(?: *|\$ )kernelindex-etl (.*)$|\| `kernelindex-etl ([^`]*)` \|$", text(page), re.MULTILINE
    ):
        yield shlex.split(in_block or in_table), shown.get(in_block, "")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_and_option_is_documented(command):
    assert f"### `{command}`" in text("commands.md")
    arguments = app[command].assemble_argument_collection(default_parameter=app.default_parameter)
    names = {name for argument in arguments for name in argument.names}
    options = {name for name in names if name.startswith("--")}
    assert "--warehouse" in options
    assert options <= set(re.findall(r"--[a-z-]+", text("commands.md")))


def test_every_variable_and_public_name_is_documented():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("kernelindex_etl/**/*.py"))
    variables = {name.upper() for name in re.findall(r"(?i)\bkernelindex_(?!etl)\w+", source)}
    assert variables == set(re.findall(r"^\| `(KERNELINDEX_\w+)`", text("commands.md"), re.MULTILINE))
    assert set(kernelindex_etl.__all__) == set(re.findall(r"^\| `(\w+)", text("python.md"), re.MULTILINE))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere_and_commands_parse(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text(page)):
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    for words, _ in commands(page):
        assert app.parse_args(words, exit_on_error=False)[0].__name__ == words[0]


def test_the_schema_page_matches_the_views(warehouse):
    warehouse.run("demo")
    views = dict(re.findall(r"^\| `(\w+)` \|[^|]*\| (`.*) \|$", text("schema.md"), re.MULTILINE))
    assert views.keys() == view_definitions().keys()
    for view, columns in views.items():
        assert set(re.findall(r"\w+", columns)) <= set(warehouse.column(f"DESCRIBE {view}"))
    for query in blocks("schema.md", "sql"):
        assert warehouse.json("sql", query)


def test_the_python_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for example in blocks("python.md", "python"):
        exec(example, {})
        assert capsys.readouterr().out


@pytest.mark.parametrize("page", ["README.md", "commands.md", "own-host.md"])
def test_the_commands_run_on_the_real_data(page, clone, github, tmp_path, monkeypatch):
    checkout = tmp_path / "KernelBench"
    git(tmp_path, "clone", "--quiet", "--shared", clone[0], checkout)
    git(checkout, "checkout", "--quiet", "-B", "main", clone[1])
    shutil.copytree(checkout / "results/timing/H100_Modal", checkout / "results/timing/my_gpu")
    (tmp_path / "hosts.toml").write_text(blocks("own-host.md", "toml")[0])
    (tmp_path / "eval_results.json").write_text(json.dumps({"1": {"correctness": True, "runtime": 1.0}}))
    github.serve(checkout)
    placeholders = {"github:OWNER/REPO": "github:ScalingIntelligence/KernelBench", "BRANCH": "main"}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    run_here(["ingest"])  # what `make ingest` does
    for words, shown in commands(page):
        if words != ["schedule"]:
            output = run_here([placeholders.get(word, word) for word in words]).out
            lines = [line.rstrip() for line in output.splitlines()]
            assert lines and set(shown.splitlines()) - {"..."} <= set(lines)
