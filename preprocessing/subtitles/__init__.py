"""Reading a subtitle file as a document of whole sentences, and writing their translations back into its cues."""

from .document import Subtitles, is_subtitle_path, subtitle_format
from .formats import refuse_subtitles

__all__ = ["Subtitles", "is_subtitle_path", "refuse_subtitles", "subtitle_format"]
