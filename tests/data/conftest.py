import pytest


@pytest.fixture
def prepare(command):
    """Prepare ``train.de`` and ``train.en`` into ``data``."""
    return lambda flags="", fails=False: command(f"prepare -s de -t en --train train --out data {flags}", fails)
