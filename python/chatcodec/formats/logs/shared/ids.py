"""Ids that are the same on every read, and in every file that repeats a message."""

from chatcodec._backend import current_backend
from chatcodec.formats.shared.timestamps import unix_ms

# The multiplier of the PCG generators. Its product carries each byte into the high bits.
_MIXER = 0x2360ED051FC65DA44385DF649FCCF645


def stable_ids(timestamps: bytes, names: list[bytes]) -> list[str]:
    """Distinct UUIDv7s from each timestamp and a hash of its name. With no time, UUIDv8s.

    `timestamps` is a JSON array. Rust counterpart: `formats/read/timestamps.rs`.
    """
    ids = current_backend.lasting_ids(timestamps, names)
    if ids is None:
        ids = list(map(_stable_id, map(unix_ms, current_backend.decode_json(timestamps)), names))
    if len(set(ids)) < len(ids):
        given = set()
        for number, made in enumerate(ids):
            if made in given:
                ids[number] = made[:15] + _stable_id(None, f"{made} {number}".encode())[15:]
            given.add(made)
    return ids


def _stable_id(moment: int | None, name: bytes) -> str:
    mixed = 1
    for byte in name:
        mixed = (mixed ^ mixed >> 64 ^ byte) * _MIXER % 2**128
    x = f"{mixed:032x}"
    if moment and 0 < moment < 1 << 48:
        return f"{moment.to_bytes(6).hex('-', -4)}-7{x[:3]}-8{x[3:6]}-{x[6:18]}"
    return f"00000000-0000-8{x[:3]}-8{x[3:6]}-{x[6:18]}"
