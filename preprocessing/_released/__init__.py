"""The old paths of modules that have moved since a release, and the import hook that serves them."""
