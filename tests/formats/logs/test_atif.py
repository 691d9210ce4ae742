import json
import sys
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import given

import chatcodec as cc
from chatcodec.testing import histories
from tests.formats.logs.building import claude_session, codex_lines, pi_session, rollout
from tests.formats.logs.documents import DOCUMENTS

LOGS = [*DOCUMENTS.values(), claude_session(), rollout(*codex_lines()), pi_session()]


@pytest.fixture(scope="module")
def validate():
    """Harbor's own model of a trajectory."""
    folder = Path(sys.prefix) / "harbor"
    if not folder.is_dir():
        pytest.skip("needs Harbor's models, which `make .venv/.harbor` installs")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        model = import_module("harbor.models.trajectories").Trajectory
    return lambda data: model.model_validate(json.loads(data))


def written(history):
    return cc.dumps(history, format="atif", on_loss="ignore")


@pytest.mark.parametrize("log", LOGS, ids=[*DOCUMENTS, "claude-code", "codex", "pi"])
def test_harbor_accepts_any_log_and_it_keeps_its_calls_and_counts(log, validate):
    history = cc.parse(log)
    steps = validate(data := written(history)).steps
    assert sum(len(it.tool_calls or ()) for it in steps) == sum(
        len(it.tool_calls) for it in history
    )
    assert cc.loads(data).usage == history.usage


@given(histories(max_size=6))
def test_harbor_accepts_any_history(validate, history):
    assert validate(written([cc.UserMessage("Hi."), *history])).steps[0].message == "Hi."


def test_a_trajectory_is_written_back_as_it_was():
    assert json.loads(written(cc.parse(DOCUMENTS["atif"]))) == DOCUMENTS["atif"]


def test_real_logs_pass_and_real_trajectories_come_back(shared, validate):
    for path in shared.glob("samples/logs/*/"):
        for history in cc.iter_conversations(path):
            data = written(history)
            assert validate(data).steps
            if history.source.format == "atif":
                again = cc.loads(data)
                assert (again, again.metadata) == (history, history.metadata)


def test_an_empty_history_has_the_one_step_that_is_required(validate):
    assert len(validate(written([])).steps) == 1
    assert cc.loads(written([])) == []


def test_a_trajectory_cannot_be_appended_to(tmp_path):
    with pytest.raises(cc.FormatError, match="no lines to append to"):
        cc.append(tmp_path / "a.jsonl", [cc.UserMessage("Hi.")], format="atif")
