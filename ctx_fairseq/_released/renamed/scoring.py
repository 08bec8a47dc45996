from ...analysis.context_use.scoring import *
from ...data.text_windows import TextPair as Window
from ...data.text_windows import Unit
