import shlex
import sys
from pathlib import Path

import pytest

import chatcodec as cc
from tests.cli import test_program
from tests.cli.test_folders import write
from tests.cli.test_program import COMMAND, on_a_terminal
from tests.formats.logs.test_other_agents import saved
from tests.message.test_display import Page

MARKUP = '</pre></title><script>alert(1)</script><img src="https://example.com/x">'
PNG = b"\x89PNG\r\n\x1a\n" + bytes(16)


def test_the_page_folds_shows_images_and_keeps_text_as_text(run):
    call = cc.ToolCall("c1", MARKUP, {"a": MARKUP})
    images = [cc.Image(data=PNG), cc.Image(url="https://example.com/a.png")]
    history = [
        cc.UserMessage([MARKUP + "\x1b[2J", *images]),
        cc.AssistantMessage([cc.Thinking(MARKUP), call], model=MARKUP),
        cc.Message("tool", [cc.ToolResult("c1", content=MARKUP)]),
    ]
    cc.save("<b>.json", history)
    status, out, _ = run("show", "<b>.json", "--html")
    page = Page(out)
    assert (status, "\x1b" in out, page.text.count(MARKUP) >= 5) == (0, False, True)
    assert [given for tag, given in page.tags if tag == "details"] == [{}] * 3
    links = [it[key] for _, it in page.tags for key in ("src", "href") if key in it]
    assert [link[:15] for link in links if link[0] != "#"] == ["data:image/png;"]
    assert "script" not in dict(page.tags)


def test_every_command_takes_a_folder(run):
    write(Path("logs"), {"a.jsonl": saved("droid"), "b.json": saved("atif"), "c.txt": b"c"})
    assert run("convert", "logs", "-o", "all.jsonl").status == 0
    for command in ("show", "show --html", "check", "diff all.jsonl", "bench"):
        status, out, err = run(*command.split(), "logs")
        assert (status, "c.txt" in err) == (0, True), command
        if command.startswith(("show", "check")):
            assert all(name in out for name in ("a.jsonl", "b.json"))
    assert "Listing" in run("show", "logs").out


@pytest.mark.one_backend
@pytest.mark.parametrize(("messages", "is_paged"), [(2, False), (20_000, True)])
def test_only_long_output_is_paged_and_the_pager_may_quit(
    tmp_path, monkeypatch, messages, is_paged
):
    cc.save(tmp_path / "a.json", [cc.UserMessage("Hi.")] * messages)
    pager = shlex.join([sys.executable, "-c", "print('paged', input())"])
    monkeypatch.setitem(test_program.ENVIRONMENT, "PAGER", pager)
    shown = on_a_terminal([*COMMAND, "show", "a.json"], tmp_path)
    assert ("paged" in shown, "user" in shown, "Error" in shown) == (is_paged, True, False)
