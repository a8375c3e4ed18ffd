"""Usage: manual.py PROGRAM DOCS

Rewrites the marked parts of DOCS/spark-gang.1 and DOCS/settings.md from the program's --help.
"""

import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Option(NamedTuple):
    flags: str
    value: str  # With the space or equals sign before it.
    help: str
    default: str
    chart_values: tuple
    page: str


class Command(NamedTuple):
    name: str
    usage: str
    description: str
    options: list
    examples: str


def read_option(text):
    heading, *lines = [line.strip() for line in text.splitlines()]
    flags, value = re.fullmatch(r"((?:-\w, )?--[\w-]+)(.*)", heading).groups()
    parts = re.fullmatch(
        r"(.*?)(?: Default: (\S+)\.)?(?: Chart value: (.*?))?(?: See: docs/(\S+))?", " ".join(lines)
    )
    meaning, default, chart, page = parts.groups("")
    return Option(flags, value, meaning, default, tuple(chart.replace(",", "").split()), page)


def read_commands(program):
    def help_of(*command):
        return subprocess.check_output([program, *command, "--help"], text=True)

    layout = r"Usage: (.*?)\n\n(.*)\n\nOptions:\n(.*)\n\nExamples:\n(.*)\n"
    commands = []
    for name in re.findall(r"^  ([a-z-]+) ", help_of(), re.M):
        usage, description, listed, examples = re.fullmatch(layout, help_of(name), re.S).groups()
        options = [read_option(text) for text in re.split(r"\n(?=  -)", listed)]
        options = [option for option in options if option.flags != "-h, --help"]
        commands.append(Command(name, usage, description, options, examples))
    return commands


def sections(commands):
    """Each option once, under the names of the commands that have it. Single commands come first."""
    users = {}
    for command in commands:
        for option in command.options:
            users.setdefault(option, []).append(command.name)
    grouped = {(command.name,): [] for command in commands}
    for option, names in users.items():
        grouped.setdefault(tuple(names), []).append(option)
    return grouped


def in_words(names):
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def roff(text):
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("`", "")
    return re.sub(r"^(?=[.'])", r"\\&", escaped, flags=re.M)


def man_option(option):
    yield ".TP"
    yield rf"\fB{roff(option.flags)}\fR" + re.sub(r"[A-Z]+", r"\\fI\g<0>\\fR", roff(option.value))
    yield roff(option.help + (f" Default: {option.default}." if option.default else ""))


def man_commands(commands):
    grouped = sections(commands)
    for command in commands:
        yield f".SS {roff(command.name)}"
        yield roff(command.description)
        yield from (".PP", ".nf", roff(command.examples), ".fi")
        for option in grouped.pop((command.name,)):
            yield from man_option(option)
    yield ".SH SHARED OPTIONS"
    for names, options in grouped.items():
        yield f".SS {roff(in_words(names))}"
        for option in options:
            yield from man_option(option)


def markdown_row(option, with_chart):
    meaning = re.sub(r"(?<!\S)(--[a-z-]+|[$~][\w/.]*\w)", r"`\1`", option.help)
    if option.page:
        meaning += f" See [{option.page.split('#')[0]}]({option.page})."
    cells = [f"`{option.flags}{option.value}`", option.default and f"`{option.default}`"]
    if with_chart:
        cells.append(", ".join(f"`{value}`" for value in option.chart_values))
    return [cell.replace("|", r"\|") for cell in [*cells, meaning]]


def markdown_flags(commands):
    # A reader of serve's table wants all that the webhook takes, shared with others or not.
    serve, *others = commands
    tables = {(serve.name,): serve.options}
    tables.update(sections(others))
    for names, options in tables.items():
        with_chart = names == (serve.name,)
        heading = ["Flag", "Default", *["Chart value"] * with_chart, "Meaning"]
        rows = [heading, ["---"] * len(heading), *(markdown_row(o, with_chart) for o in options)]
        yield from ("", "### " + in_words([f"`{name}`" for name in names]), "")
        yield from (f"| {' | '.join(row)} |" for row in rows)
    yield ""


def fill(path, part, lines):
    """Replaces what stands between the lines that say BEGIN and END of that part."""
    marked = re.compile(rf"( BEGIN {part}:[^\n]*\n).*?^([^\n]* END {part}\b)", re.S | re.M)
    body = "\n".join(lines) + "\n"
    text, count = marked.subn(lambda found: found[1] + body + found[2], path.read_text())
    if count != 1:
        sys.exit(f"{path} must have one line with BEGIN {part}: and one with END {part}")
    path.write_text(text)


def main(program, docs):
    commands = read_commands(program)
    man_page = Path(docs, "spark-gang.1")
    usages = [re.sub(r"^\S+ \S+", r"\\fB\g<0>\\fR", roff(command.usage)) for command in commands]
    fill(man_page, "synopsis", usages)
    fill(man_page, "commands", man_commands(commands))
    fill(Path(docs, "settings.md"), "flags", markdown_flags(commands))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
