"""The architectures ctx_lstm and ctx_pretrained, and in `contract` the interface that the task needs from a model."""
