"""`python -m tools.site`, in a checkout, builds the site into `_docs`.

`python -m tools.site 02_scores guides` builds only the pages whose paths hold one
of these words, and leaves the others as they are.
"""

import sys
from pathlib import Path

from tools.site.build import build_site
from tsl_nb.base.errors import InputError

if __name__ == "__main__":
    try:
        site = build_site(Path(__file__).parents[2], sys.argv[1:])
    except InputError as error:
        sys.exit(str(error))
    print(f"To read it: python -m http.server -b 127.0.0.1 -d {site.name}")
