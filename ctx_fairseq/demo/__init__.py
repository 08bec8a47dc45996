"""The synthetic corpus of ``make demo``, and its table."""
