"""Translation systems that are ready to use, and what is done with them: `audit` and `evaluate`."""
