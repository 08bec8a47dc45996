from ...analysis.context_use.scoring import *
from ...analysis.context_use.scoring import TextWindow as Window
