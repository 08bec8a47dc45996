"""Prepared corpora on disk, and the windows built from them."""
