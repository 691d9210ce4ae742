"""The limits of the stored format."""

MAX_FREE_DEPTH = 256
# Free JSON sits a few levels down in a message, and a few more in another format's document.
MAX_DEPTH = MAX_FREE_DEPTH + 16
MAX_DIGITS = 4300
MAX_MESSAGE_BYTES = 256 * 1024 * 1024
MAX_COUNT = 2**63 - 1

TOO_DEEP = f"JSON nests deeper than {MAX_FREE_DEPTH} levels"
TOO_MANY_DIGITS = f"an integer has more than {MAX_DIGITS} digits"
TOO_LARGE = "a message is larger than 256 MiB"
