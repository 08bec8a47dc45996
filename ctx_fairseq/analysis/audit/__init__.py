"""Having any system translate the same lines with their true context, with none, and with another document's."""
