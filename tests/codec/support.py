import json

import chatcodec
from chatcodec import reference
from chatcodec.codec.values import read_value


def detect(value):
    """The name of the format that decoded JSON is read as."""
    return read_value(value, "auto").format


def posted(history, format, **options):
    """The body of a request, on which the backends agree, and what each loss left out."""
    outcomes = []
    for backend in (chatcodec, reference):
        losses = []
        data = backend.request(history, format, on_loss=losses.append, **options)
        outcomes.append((data, [(loss.reason, loss.path) for loss in losses]))
    assert outcomes[0] == outcomes[1]
    return json.loads(data), [loss.reason.partition(" has no place for ")[2] for loss in losses]
