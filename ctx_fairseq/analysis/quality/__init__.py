"""How good the translations are: BLEU and chrF3 (Tables 1 and 4) and pronouns (Table 8)."""
