"""Speed and memory beside other tools. Run ``python -m benchmarks --help`` in a clone."""
