"""The device of the tests that are marked ``gpu``: the CPU, unless ``make test-gpu`` sets TEST_DEVICE=cuda."""

import os

DEVICE = os.environ.get("TEST_DEVICE", "cpu")
ON_CPU = DEVICE == "cpu"
CPU_FLAG = "--cpu" if ON_CPU else ""
# A GPU sums in no fixed order, so two equal runs differ a little. One wrong update moves a weight by 0.01.
SAME_RUN = {"rtol": 0, "atol": 0 if ON_CPU else 1e-3}
