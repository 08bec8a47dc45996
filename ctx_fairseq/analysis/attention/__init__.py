"""Where attention goes: Tables 2, 3, 5, 6 and 7, and Figures 3 to 6."""

from .statistics import POSITIONS, AttentionStatistics, WordStatistics, attention_statistics

__all__ = ["POSITIONS", "AttentionStatistics", "WordStatistics", "attention_statistics"]
