from .. import translator
from ..generation import writers as dump
from ..generation import writers as ordered_file
from ..generation import writers as split_files
from ..generation import writers as tally
from .renamed import decoder
