from chatcodec.codec.detection import read_document


def detect(value):
    """The name of the format that decoded JSON is read as."""
    return read_document(value, "auto").format
