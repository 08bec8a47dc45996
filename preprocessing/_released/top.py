from ..subtitles import formats as subtitle_formats
from ..subtitles import layout as subtitle_layout
from ..subtitles import markup
from ..subtitles import sentences as subtitle_sentences
