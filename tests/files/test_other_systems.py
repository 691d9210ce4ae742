"""What is done only on macOS or Windows, against stand-ins for their system calls."""

import errno
import ntpath
import os
import sys
from types import SimpleNamespace

import pytest

import chatcodec as cc
from chatcodec.files import sinks
from chatcodec.message import media_files
from tests.files.support import sample


@pytest.fixture
def refusing_replace(monkeypatch):
    """`refusing_replace(platform, times)` gives the list of the pauses that are then made."""

    def stand_in(platform, times):
        refusals, pauses, replace = iter(range(times)), [], os.replace

        def refuse(source, target):
            if next(refusals, None) is not None:
                raise PermissionError(errno.EACCES, "Access is denied")
            replace(source, target)

        monkeypatch.setattr(os, "replace", refuse)
        monkeypatch.setattr(sinks, "sys", SimpleNamespace(platform=platform))
        monkeypatch.setattr(sinks, "time", SimpleNamespace(sleep=pauses.append))
        return pauses

    return stand_in


def test_on_windows_a_save_waits_for_a_reader(tmp_path, refusing_replace):
    pauses = refusing_replace("win32", 5)
    cc.save(tmp_path / "h.json", sample())
    assert (cc.load(tmp_path / "h.json"), len(pauses)) == (sample(), 5)


@pytest.mark.parametrize(("platform", "seconds"), [("win32", 2), ("linux", 0)])
def test_a_lasting_refusal_keeps_the_old_file(tmp_path, refusing_replace, platform, seconds):
    (path := tmp_path / "h.json").write_bytes(b"[]")
    pauses = refusing_replace(platform, 1000)
    with pytest.raises(PermissionError):
        cc.save(path, sample())
    assert sum(pauses) == pytest.approx(seconds)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"[]", [path])


@pytest.fixture
def full_sync(monkeypatch):
    """`full_sync(failure)` gives the list of the syncs that are then asked of macOS."""

    def stand_in(failure=None):
        syncs = []

        def fcntl(descriptor, command):
            syncs.append(command)
            if failure:
                raise OSError(failure, os.strerror(failure))

        monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=fcntl, F_FULLFSYNC="full"))
        monkeypatch.setattr(os, "fsync", lambda descriptor: syncs.append("plain"))
        monkeypatch.setattr(sinks, "sys", SimpleNamespace(platform="darwin"))
        return syncs

    return stand_in


@pytest.mark.parametrize(
    ("failure", "each"), [(None, ["full"]), (errno.ENOTSUP, ["full", "plain"])]
)
def test_on_macos_the_file_and_its_name_get_the_fullest_sync(tmp_path, full_sync, failure, each):
    syncs = full_sync(failure)
    cc.save(tmp_path / "h.json", sample())
    assert syncs == each * 2


def test_on_macos_a_failed_write_is_not_taken_for_a_missing_feature(tmp_path, full_sync):
    full_sync(errno.EIO)
    with pytest.raises(OSError, match=os.strerror(errno.EIO)):
        cc.save(tmp_path / "h.json", sample())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("path", [r"\\host\share\a", "//host/share/a", r"\\?\UNC\host\share\a"])
def test_on_windows_a_path_on_another_share_is_not_even_resolved(monkeypatch, path):
    resolved = []
    paths = vars(ntpath) | {"realpath": lambda path: resolved.append(path) or path}
    monkeypatch.setattr(media_files, "os", SimpleNamespace(path=SimpleNamespace(**paths)))
    with pytest.raises(PermissionError, match="outside file_root"):
        media_files.read_inside(path, r"C:\files")
    assert resolved == [r"C:\files"]
