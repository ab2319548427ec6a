import errno
from pathlib import Path

import pytest

from surearm.errors import InputError
from surearm.paper.reproduce.api import reproduce, write_all
from surearm.paper.reproduce.bench import Bench


@pytest.fixture(autouse=True)
def interrupted_work(monkeypatch):
    def interrupt(*args, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(Bench, "run", interrupt)


@pytest.mark.parametrize("name", ["file", "file/inside", "new/" + "x" * 300])
def test_unusable_folder_is_refused_before_the_work(tmp_path, name):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="cannot write to the folder"):
        reproduce(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_folder_in_the_place_of_a_file_is_refused_before_the_work(tmp_path):
    (tmp_path / "figure-8.csv").mkdir()
    with pytest.raises(InputError, match="a folder has that name"):
        reproduce(tmp_path)


def test_interruption_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        reproduce(tmp_path / "a" / "b")
    assert list(tmp_path.iterdir()) == []


def test_full_disk_keeps_the_earlier_files(tmp_path, monkeypatch):
    write_all(tmp_path, {"a": b"old", "b": b"old"})
    write = Path.write_bytes

    def fill_up(path, content):
        write(path, content[:1])
        if path.name == "b":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(InputError, match="No space left"):
        write_all(tmp_path, {"a": b"new", "b": b"new"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "old"}


def test_files_are_replaced_and_others_kept(tmp_path):
    write_all(tmp_path, {"a": b"old", "mine": b"mine"})
    write_all(tmp_path, {"a": b"new"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "new", "mine": "mine"}
