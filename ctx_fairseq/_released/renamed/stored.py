from ...analysis.inputs.json_files import *
from ...analysis.inputs.json_files import load_json as read_json
