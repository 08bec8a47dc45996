"""Sizes beyond which input is refused. Each is far above what real text needs."""

MAX_LINE_CHARS = 10_000
"""Characters in one unit: a line of a corpus or of text to translate, or a subtitle cue."""

MAX_INPUT_BYTES = 100_000_000
"""Bytes in a file that is held in memory whole: text to translate, or WMT XML. Text corpora stream, at any size."""

MAX_SUBTITLE_CHARS = 10_000_000
"""Characters in a subtitle file. A feature film has about 100,000."""
