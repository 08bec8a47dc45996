"""Reading what the analysis works on: the test corpus, translations and attention dumps."""
