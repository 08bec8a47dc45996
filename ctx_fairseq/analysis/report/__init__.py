"""The report: one HTML file with the tables, the plots and an explorer."""

from .page import TITLE, build_report

__all__ = ["TITLE", "build_report"]
