"""Subtitle files as documents of whole sentences, and the same files with translations in them."""

from .detection import refuse_subtitles
from .document import Subtitles, is_subtitle_path, subtitle_format

__all__ = ["Subtitles", "is_subtitle_path", "refuse_subtitles", "subtitle_format"]
