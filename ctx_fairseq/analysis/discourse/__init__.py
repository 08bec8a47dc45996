"""Measures of the things that context decides."""
