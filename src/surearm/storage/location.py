"""Tell a path from a URL, and show either without its password."""

import os
import re
from pathlib import Path

from surearm.errors import InputError

type Location = str | os.PathLike[str]

_SQLITE = re.compile(r"sqlite(\+pysqlite)?:///", re.I)
_POSTGRES = re.compile(r"\s*postgres(ql)?(\+psycopg2?)?://", re.I)
# A mistyped URL or a libpq connection string must not become the name of a file, password and all.
_LIKE_URL = re.compile(r"(?![./~]|[a-z]:[/\\])([^/]+:/|postgres(ql)?:|.*:.*@|.*\bpassword\s*=)", re.I | re.S)
_SCHEME = re.compile(r"\s*((jdbc:)?[a-z][\w+.-]*:/+|postgres(ql)?:?/+)?", re.I)
_PASSWORD_OPTION = re.compile(r"((?:^|[?&;\s])\w*(?:pass\w*|pwd|secret)\s*=).*", re.I | re.S)
_AFTER_COLON = re.compile(r"(?<=:).*", re.S)
_HOSTS = re.compile(r"((\[[^\]]*\]|[^:/?,]*)(:\d*)?(,|(?=[/?]|\Z)))+")


def describe(location: Location) -> str:
    """The location as it may be printed. Where it is unclear how far a password goes, more is hidden."""
    text = _text(location)
    if _SQLITE.match(text) or not _LIKE_URL.match(text):
        return text
    rest = _SCHEME.sub("", text, count=1)
    scheme = text.removesuffix(rest)
    rest = _PASSWORD_OPTION.sub(r"\1***", rest)
    if "@" in rest:
        user, _, server = rest.rpartition("@")
        return f"{scheme}{_AFTER_COLON.sub('***', user, count=1)}@{server}"
    return scheme + (rest if _HOSTS.match(rest) else _AFTER_COLON.sub("***", rest, count=1))


def resolve(location: Location) -> Path | str:
    """The absolute path of a SQLite file, or a URL for libpq."""
    text = _text(location)
    if "\0" in text:
        raise InputError("A location cannot hold a NUL character.")
    if found := _POSTGRES.match(text):
        return "postgresql://" + text[found.end() :].rstrip()
    if found := _SQLITE.match(text):
        text = text[found.end() :]
    elif _LIKE_URL.match(text):
        raise InputError(
            f"{describe(text)} is not a postgresql://, postgres:// or sqlite:/// URL. If it is a file, start with ./"
        )
    if text in ("", ":memory:"):
        raise InputError("A stored experiment needs the path of a file or a PostgreSQL URL.")
    return Path(os.path.realpath(os.path.expanduser(text)))


def _text(location: Location) -> str:
    if not isinstance(location, str | os.PathLike):
        raise InputError(f"A location is a path or a URL, not {type(location).__name__}.")
    return os.fsdecode(location)
