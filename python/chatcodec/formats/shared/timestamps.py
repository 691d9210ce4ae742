"""Ids that carry the time which a source gives for a message."""

from datetime import UTC, datetime, timedelta

from chatcodec._backend import current_backend

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
# As seconds this is the year 5138, and as milliseconds 1973.
_FIRST_IN_MILLISECONDS = 10**11


def unix_ms(timestamp: object) -> int | None:
    """The time in ISO 8601 text (UTC if it has no zone), Unix seconds or Unix milliseconds."""
    if isinstance(timestamp, str):
        try:
            moment = datetime.fromisoformat(timestamp)
        except ValueError:
            return None
        aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        return (aware - _EPOCH) // _MILLISECOND
    if isinstance(timestamp, bool) or not isinstance(timestamp, int | float):
        return None
    return round(timestamp if abs(timestamp) >= _FIRST_IN_MILLISECONDS else timestamp * 1000)


def id_at(timestamp: object) -> str | None:
    """A new id that carries this time, or `None` if the time is not usable."""
    moment = unix_ms(timestamp)
    return current_backend.uuid7_at(moment) if moment is not None and 0 < moment < 1 << 48 else None
