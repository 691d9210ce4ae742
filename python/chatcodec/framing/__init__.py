"""Splits a stream of JSON into its lines or array items, in constant memory."""

from chatcodec.framing.frame import Frame
from chatcodec.framing.layout import Layout, layout_of
from chatcodec.framing.scanner import MAX_PIECE_BYTES, Piece, Scanner
from chatcodec.framing.splitting import split

__all__ = ["MAX_PIECE_BYTES", "Frame", "Layout", "Piece", "Scanner", "layout_of", "split"]
