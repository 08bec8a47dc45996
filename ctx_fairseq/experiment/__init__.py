"""Experiments, from raw text to a report. `definition` has their settings, and `experiment` runs them.

A work folder looks like this::

    corpus.json                    the corpus and pair for which the folder was started
    data-FLAGS/                    a data folder
    records/data-FLAGS.*.json      what it was made from
    seedN/models/NAME/             a run: one system with one seed, with its checkpoints and logs
    seedN/models/NAME/records/     what the run, and each of its results, was made from
    seedN/SPLIT/NAME.*             the run's results
"""
