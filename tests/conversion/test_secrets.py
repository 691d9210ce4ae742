"""`--redact`. The secrets are put together here, so that no scanner takes this file for a leak."""

import json
import re

import pytest

import chatcodec as cc
from chatcodec.conversion.steps.secrets import _SHAPES, Redactor

RANDOM = "q7Zk2Rw9Lx4Tb8Vn3Hc6Jm1Pd5Gs0FyAeUo7Wi2Kr9Nt4Bx"
PEM = "-----{} RSA PRIVATE KEY-----"
BEGIN, END = PEM.format("BEGIN"), PEM.format("END")
# The shape, the text before the secret, the secret, and the text after it.
SECRETS = [
    ("private key", "", f"{BEGIN}\n{RANDOM}\nAb==\n{END}", ""),
    ("private key", "1→", f"{BEGIN}\n2→{RANDOM}\n3→Ab==\n4→{END}", ""),
    ("private key", "", f"{BEGIN}\nProc-Type: 4,ENCRYPTED\n\n{RANDOM}", " (cut off)"),
    ("Anthropic key", "", f"sk-ant-api03-{RANDOM}", ""),
    ("OpenAI-style key", "", f"sk-{RANDOM}", ""),
    ("OpenAI-style key", "KEY=", f"sk-proj-{RANDOM}_-x", ""),
    ("AWS key", "", "AKIA" + RANDOM[:16].upper(), ""),
    ("GitHub token", "a\\n", f"ghp_{RANDOM[:36]}", ""),
    ("GitHub token", "", f"github_pat_{RANDOM}", ""),
    ("GitLab token", "", f"glpat-{RANDOM[:20]}", ""),
    ("Google key", "?key=", f"AIza{RANDOM[:35]}", "&a=1"),
    ("Slack token", "", f"xoxb-123456789012-{RANDOM[:24]}", ""),
    ("Stripe key", "", f"sk_live_{RANDOM[:24]}", ""),
    ("Hugging Face token", "", f"hf_{RANDOM[:34]}", ""),
    ("npm or PyPI token", "", f"npm_{RANDOM[:36]}", ""),
    ("other vendor's key", "", f"gsk_{RANDOM}", ""),
    ("JSON Web Token", "", f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{RANDOM}", ""),
    ("webhook", "https://hooks.slack.com/services/", f"T01/B02/{RANDOM[:24]}", ""),
    ("password in a URL", "postgres://ann:", "p@ss:w0rd", "@db.example.com/a"),
    ("password in a URL", "redis://:", "hunter2", "@localhost"),
    ("authorization header", "Authorization: Bearer ", RANDOM, ""),
    ("authorization header", "authorization: Basic ", "YW5uOmh1bnRlcjJodW50ZXI=", ""),
    ("assigned secret", "aws_secret_access_key = ", f"{RANDOM[:20]}/{RANDOM[:19]}", ""),
    ("assigned secret", '{"password": "', RANDOM[:14], '"}'),
    ("assigned secret", "DB_PASSWORD=", "S3cr3t!pass#word", "\n"),
    ("assigned secret", "SECRET_KEY = '", f"{RANDOM[:14]}$8#x!(2@m", "'"),
    ("assigned secret", "AZURE_OPENAI_KEY=", RANDOM[:32], ""),
    ("assigned secret", "https://example.com/a?token=", RANDOM[:32], "&a=1"),
    ("assigned secret", "login --token ", RANDOM[:32], ""),
    ("assigned secret", "<password>", RANDOM[:16], "</password>"),
    ("token in a URL", "https://", RANDOM[:40], "@github.com/a/b"),
    ("token in a URL", "https://example.com/a?sv=1&sig=", f"{RANDOM}%3D", "&b=2"),
    ("password for curl", "curl -s -u ann:", "hunter2", " localhost"),
]
ORDINARY = f"""
commit 9fceb02d0ae598e95dc970b74767f19372d61af8, id 550e8400-e29b-41d4-a716-446655440000
sha256:{"e3b0c442" * 8} integrity sha512-{RANDOM}== cache_key = "d41d8cd98f00b204e9800998ecf8427e"
api_key = os.environ["OPENAI_API_KEY"]; password = hash_password_v2(raw); secret = settings2.SECRET
token = tokenizer.eos_token; access_token = oauth2_access_token; password: base64Value123.strip()
pip install sk-learn-extra-tools-for-everyone; task-1234567890123456789012345; hf_hub_download(repo)
if pem.startswith("{BEGIN}"): print("Bearer authentication is required", f"Bearer {{token}}")
postgres://ann:${{PASSWORD}}@db http://localhost:8080/@ann http://localhost:80?to=a@b.c git@host:a/b
def sign(private_key: Ed25519PrivateKey, token: OAuth2BearerToken): page_token = "{RANDOM}"
DB_PASSWORD=${{DB_PASSWORD_2}} SECRET=base64.b64decode(raw) curl -u ann:$PASSWORD localhost
"""


def history_with(text):
    call = cc.ToolCall("c1", "sh", {"command": [text]})
    results = [
        cc.ToolResult("c1", content=json.dumps({"out": f"a\n{text}"})),
        cc.ToolResult("c1", value=[text]),
    ]
    messages = [
        cc.UserMessage(f"Use {text} now.", metadata={"note": text, "key": text}),
        cc.AssistantMessage([cc.Thinking(text), call]),
        cc.Message("tool", results),
    ]
    return cc.MessageList(messages, {"title": text, "session_id": text})


def test_each_shape_is_tried():
    assert {shape for shape, *_ in SECRETS} == {shape.name for shape in _SHAPES}


@pytest.mark.parametrize(
    ("shape", "before", "secret", "after"), SECRETS, ids=[it[0] for it in SECRETS]
)
def test_it_is_replaced_in_text_arguments_results_and_metadata(shape, before, secret, after):
    redactor = Redactor()
    redacted, wanted = (
        redactor(history_with(before + secret + after)),
        history_with(f"{before}[redacted]{after}"),
    )
    assert (redacted[:2], redacted.metadata) == (wanted[:2], wanted.metadata)
    output, value = redacted[2].tool_results
    assert json.loads(output.text) == json.loads(wanted[2].tool_results[0].text)
    assert (value, list(redactor.counts)) == (wanted[2].tool_results[1], [shape])


def test_keys_and_the_urls_of_media_are_searched_too():
    call = cc.ToolCall("c1", "login", {"password": RANDOM[:14], f"ghp_{RANDOM}": 1})
    image = cc.Image(url=f"https://example.com/a.png?key=AIza{RANDOM[:35]}")
    history = cc.MessageList([cc.UserMessage([image]), cc.AssistantMessage([call])])
    assert RANDOM[:14].encode() not in cc.dumps(Redactor()(history))


def test_ordinary_code_and_hashes_stay():
    assert Redactor()(history_with(ORDINARY))[0].text == f"Use {ORDINARY} now."


def test_a_users_pattern():
    redactor = Redactor([re.compile(r"(?P<secret>ACME)-\d+|x*")])
    assert redactor(history_with("ACME-17"))[0].text == "Use [redacted] now."


@pytest.mark.one_backend
@pytest.mark.parametrize(
    "unit",
    [
        "sk-",
        "sk-a",
        " -sk-",
        "eyJ",
        "-eyJaaaaaaaa",
        "://a:",
        "://",
        "a:",
        BEGIN,
        "bearer ",
        "secret=a",
        "SECRET=a",
        'password="',
        "curl -u ",
        "https://aaaa",
        "a1",
        " ",
    ],
)
def test_text_that_is_nearly_a_secret_again_and_again_is_got_through(unit):
    """At this size, a search that went back over the text would not end."""
    text = f"{BEGIN} eyJ sk- ://a: bearer secret= " + unit * (300_000 // len(unit))
    [message] = Redactor()(cc.MessageList([cc.UserMessage(f"{text}\n!")]))
    assert message.text.endswith("\n!")
