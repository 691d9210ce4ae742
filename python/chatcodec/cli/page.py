"""Conversations as one HTML page, which has no script and loads nothing."""

import re
from collections.abc import Iterable
from typing import IO

from chatcodec.message import Message
from chatcodec.message.html import STYLE, as_html, message_html

_HEAD = """\
<!doctype html>
<html>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width,initial-scale=1">
<meta name="color-scheme" content="light dark">
"""
_LAYOUT = """<style>
body.chatcodec{margin:0 auto;padding:0 1em 3em}
h2{font-size:1.25em;margin:1.6em 0 .1em;overflow-wrap:anywhere}
.row{display:grid;grid-template-columns:3em minmax(0,1fr)}
.row>a{margin:.85em .7em 0 0;text-align:right;font-size:.8em;color:gray;text-decoration:none}
.row .text{max-height:30em;overflow:auto}
.row:target{background:#fc03}
</style>"""
# The page may be printed to a terminal, and a browser shows none of these.
_CONTROLS = re.compile("[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


class Page:
    def __init__(self, stream: IO[bytes], title: str) -> None:
        self._stream, self._sections = stream, 0
        self._opening = f"{_HEAD}<title>{as_html(title)}</title>{STYLE}{_LAYOUT}"
        self._opening += '<body class="chatcodec">\n'

    def add(self, title: str, facts: list[str], messages: Iterable[tuple[int, Message]]) -> None:
        about = as_html(" · ".join(facts))
        self._write(f'<h2 dir="auto">{as_html(title)}</h2><div class="note">{about}</div>\n')
        for index, message in messages:
            name = f"m{self._sections}-{index}"
            link = f'<a href="#{name}">{index}</a>'
            self._write(f'<div class="row" id="{name}">{link}{message_html(message)}</div>\n')
        self._sections += 1

    def close(self) -> None:
        self._write("</body></html>\n")

    def _write(self, html: str) -> None:
        html, self._opening = self._opening + html, ""
        html = _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], html)
        self._stream.write(html.replace("\r", "&#13;").encode())
