"""The old paths of modules that have moved since a release. Nothing in the product imports them.

Each module here lists the old submodules of the package that it is named after: ``generation.dump`` in here answers
``import ctx_fairseq.generation.dump`` (see `ctx_preprocessing._released.finder`). A module in which a name has changed
too is spelled out in ``renamed/``. The packages import their list for type checkers and griffe only.
"""
