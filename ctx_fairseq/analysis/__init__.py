"""The paper's tables and figures, from files. Nothing here imports torch, fairseq or a model.

Files named ``table*`` and ``figures*`` hold what the paper shows under those numbers; docs/paper.md lists the calls.
"""
