import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from parlour.core.files import check_writable, read_bytes, write_atomically
from parlour.envs import ParlourError


def test_of_two_writers_one_wins_whole(tmp_path, monkeypatch):
    path, sync = tmp_path / "policy.onnx", os.fsync

    def let_another_write(descriptor):
        monkeypatch.setattr(os, "fsync", sync)
        with ThreadPoolExecutor() as other:
            other.submit(write_atomically, path, b"short").result()
        assert path.read_bytes() == b"short"

    monkeypatch.setattr(os, "fsync", let_another_write)
    write_atomically(path, b"the longer one")
    assert path.read_bytes() == b"the longer one"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("write", [check_writable, lambda path: write_atomically(path, b"")])
@pytest.mark.parametrize("path", [".", "", "..", "file/under", "a\0b", "x" * 300], ids=len)
def test_a_path_that_cannot_be_a_file_gets_a_clear_error(tmp_path, monkeypatch, write, path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").write_bytes(b"kept")
    with pytest.raises(ParlourError, match="cannot write"):
        write(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"kept"]


def test_checking_a_file_leaves_it_as_it_was(tmp_path):
    path = tmp_path / ("x" * 250)
    write_atomically(path, b"kept")
    check_writable(path)
    assert [read_bytes(file, "file", 10) for file in tmp_path.iterdir()] == [b"kept"]
