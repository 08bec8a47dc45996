"""Whether a model uses its context: CXMI, contrastive sets, and the control with shuffled context."""
