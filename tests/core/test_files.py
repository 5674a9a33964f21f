import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from parlour.core.files import FileKind, check_writable, read_bytes, write_atomically
from parlour.envs import ParlourError

TABLE = FileKind("a table", rb"\Adeal")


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


def test_a_link_is_followed_and_the_mode_is_kept(tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.touch(0o600)
    link.symlink_to(file)
    write_atomically(link, b"new")
    assert (link.is_symlink(), file.read_bytes()) == (True, b"new")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_pipe_is_written_through(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    TABLE.check(pipe)  # With no reader yet, opening it would hang.
    with ThreadPoolExecutor() as other:
        received = other.submit(pipe.read_bytes)
        write_atomically(pipe, b"through")
        assert received.result() == b"through"
    assert pipe.is_fifo()


@pytest.mark.parametrize("code", [errno.EPERM, errno.ENOTSUP, errno.ENOSYS])
def test_a_mount_that_refuses_chmod_can_be_written_to(tmp_path, monkeypatch, code):
    def refuse(*_arguments, **_options):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "chmod", refuse)
    for data in (b"first", b"second"):
        write_atomically(tmp_path / "file", data)
    assert (tmp_path / "file").read_bytes() == b"second"


@pytest.mark.parametrize(("name", "old"), [("a", b"deal,seed"), ("a.txt", b"")])
def test_an_output_may_replace_its_own_kind_or_an_empty_file(tmp_path, name, old):
    (path := tmp_path / name).write_bytes(old)
    assert (TABLE.check(path), path.read_bytes()) == (bool(old), old)
    TABLE.write(path, b"deal")
    assert path.read_bytes() == b"deal"


@pytest.mark.parametrize("name", ["contacts.csv", "link.csv"])
def test_an_output_never_replaces_another_kind(tmp_path, name):
    (tmp_path / "contacts.csv").write_text("name,deal")
    (tmp_path / "link.csv").symlink_to("contacts.csv")
    with pytest.raises(ParlourError, match="is not a table"):
        TABLE.write(tmp_path / name, b"deal")
    assert (tmp_path / name).read_text() == "name,deal"


def test_an_output_never_replaces_an_input(tmp_path):
    (path := tmp_path / "in.csv").write_text("deal")
    with pytest.raises(ParlourError, match="also an input"):
        TABLE.check(path, reads=["expert", path])
