"""Printing for a person or for a program."""

import json
import math
import sys
from typing import Any

import typer

from surearm.cli.inputs import parse_output
from surearm.display import paragraph, printable
from surearm.files import write_text


def show(result: Any, as_json: bool) -> None:
    """Print something that has `to_dict`."""
    emit(result.to_dict() if as_json else str(result))


def emit(output: str | dict[str, Any]) -> None:
    print(output if isinstance(output, str) else json.dumps(_finite(output), indent=2))


def _finite(value: Any) -> Any:
    """JSON has no infinity, which a score can reach."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def warn(text: str) -> None:
    print(paragraph(text), file=sys.stderr)


def say(sentences: list[str], facts: dict[str, Any], as_json: bool) -> None:
    emit(facts if as_json else "\n".join(map(paragraph, sentences)))


def write(output: str, text: str) -> None:
    """Write a file, or the same bytes to standard output for `-`, whatever its encoding and line ends."""
    if output != "-":
        write_text(parse_output(output), text)
    elif sys.stdout.isatty():
        emit("\n".join(map(printable, text.splitlines())))
    else:
        typer.echo(text.encode(errors="replace"), nl=False)
