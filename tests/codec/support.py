from chatcodec.codec.values import read_value


def detect(value):
    """The name of the format that decoded JSON is read as."""
    return read_value(value, "auto").format
