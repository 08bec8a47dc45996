from ...analysis.inputs.corpus import *
from ...analysis.inputs.corpus import EvaluationSet as Corpus
