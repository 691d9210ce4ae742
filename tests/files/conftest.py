import pytest

from chatcodec.codec import batches, windows
from chatcodec.files import sources
from chatcodec.framing import splitting


@pytest.fixture
def small_batches(monkeypatch):
    """Makes a file of a few kilobytes take the paths of a huge one."""
    monkeypatch.setattr(sources, "CHUNK_BYTES", 61)
    monkeypatch.setattr(batches, "BATCH_BYTES", 500)
    monkeypatch.setattr(splitting, "_MOST_HELD_BYTES", 200)
    monkeypatch.setattr(windows, "_OVERLAP_PIECES", 1)
