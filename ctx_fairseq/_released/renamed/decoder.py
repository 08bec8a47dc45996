from ...generation.searcher import *
from ...generation.searcher import Searcher as Decoder
