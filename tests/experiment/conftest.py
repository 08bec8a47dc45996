import pytest

from ctx_fairseq.experiment.runner import Runner


@pytest.fixture
def programs(monkeypatch):
    """Runs all of an experiment's commands in this process, training too. Lists those that ran."""
    ran = []

    def runs_here(runner, command):
        ran.append(command[1] if command[0] == "ctx-fairseq" else command[0])
        return True

    monkeypatch.setattr(Runner, "runs_here", runs_here)
    return ran
