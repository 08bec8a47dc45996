from ..analysis.attention import figures3_6_heatmaps, table7_external_peaks, tables2_3_5_6_word_attention
from ..analysis.attention import summary as attention_summary
from ..analysis.context_use import contrastive, contrastive_sets, cxmi, cxmi_results, shuffling
from ..analysis.inputs import dump, systems, words
from ..analysis.quality import evaluation, pronoun_rules, table1_scores, table4_window_scores, table8_pronouns
from ..analysis.report import explorer, plots
from .renamed import corpus, scoring, stored
