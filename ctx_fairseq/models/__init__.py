"""Importing this package registers the architectures ctx_lstm, ctx_lstm_big, ctx_lstm_small and ctx_lstm_tiny."""

from . import ctx_lstm

__all__ = ["ctx_lstm"]
