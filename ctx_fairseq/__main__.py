"""``python -m ctx_fairseq`` is ``ctx-fairseq``."""

import sys

from ctx_fairseq.cli import main

if __name__ == "__main__":
    sys.exit(main())
