import subprocess
import sys

from tests.docs.pages import ROOT, text_of


def test_the_table_of_logs_is_what_the_declarations_say():
    script = ROOT / "scripts" / "log-formats"
    table = subprocess.check_output([sys.executable, script], encoding="utf-8")
    assert f"\n\n{table}\n" in text_of("docs/logs.md")
