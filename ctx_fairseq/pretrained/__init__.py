"""Hugging Face translation models under our task: T5, Marian (OPUS-MT), mBART, M2M-100 and NLLB.

`importing` turns such a model into a checkpoint, `model` is the architecture ``ctx_pretrained`` that loads it, and
`exporting` goes back. transformers is imported only when one of them is used.
"""
