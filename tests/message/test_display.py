from html.parser import HTMLParser

import chatcodec as cc

MARKUP = '"><script>alert(1)</script><img src=x onerror=alert(1)>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_repr_shows_arguments_and_the_start_of_a_result():
    call = cc.AssistantMessage(tool_calls=[cc.ToolCall("c1", "weather", {"city": "Oslo"})], id="1")
    assert repr(call) == (
        "AssistantMessage(tool_calls=[ToolCall('c1', 'weather', {'city': 'Oslo'})], id='1')"
    )
    result = cc.ToolMessage(cc.ToolResult("c1", "weather", content="Rain. " * 999), id="2")
    assert repr(result) == (
        f"ToolMessage([ToolResult('c1', 'weather', content=['{'Rain. ' * 9}R...'])], id='2')"
    )
    assert repr(cc.UserMessage(list("abcdef"), id="3")) == (
        "UserMessage(['a', 'b', 'c', ... 3 more], id='3')"
    )


def test_text_stays_text_in_a_notebook_and_nothing_is_fetched():
    png = cc.Image(b"\x89PNG\r\n\x1a\n", filename=MARKUP, mime_type=MARKUP)
    svg = cc.Image(b"<svg onload=alert(1)>", mime_type="image/png")
    parts = [MARKUP, cc.Thinking(MARKUP), cc.Raw(MARKUP, MARKUP), cc.Image(url=MARKUP), png, svg]
    history = cc.MessageList(
        [
            cc.Message(MARKUP, parts, name=MARKUP, model=MARKUP),
            cc.Message.with_tools([cc.ToolCall(MARKUP, MARKUP, {MARKUP: "\ud800"})]),
            cc.Message.tool_reply(MARKUP, MARKUP, MARKUP),
        ]
    )
    page = Page(history._repr_html_().encode().decode())
    assert {tag for tag, _ in page.tags} == {
        *("style", "div", "b", "span", "details", "summary", "pre", "img")
    }
    assert [attributes for tag, attributes in page.tags if tag == "img"] == [
        {"alt": MARKUP, "src": "data:image/png;base64,iVBORw0KGgo="}
    ]
    assert MARKUP in Page(history[2]._repr_html_()).text


def test_a_notebook_gets_only_the_ends_of_a_long_history():
    history = cc.MessageList(cc.UserMessage(f"<{n}>" + "x" * 9000) for n in range(1000))
    text = Page(history._repr_html_()).text
    assert [f"<{n}>" in text for n in (0, 24, 25, 974, 975, 999)] == [1, 1, 0, 0, 1, 1]
    assert "950 more messages" in text
    assert len(text) < 300_000
