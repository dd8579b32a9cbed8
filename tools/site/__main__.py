"""`python -m tools.site`, in a checkout, builds the site into `_docs`."""

import sys
from pathlib import Path

from tools.site.build import build_site
from tsl_nb.base.errors import InputError

if __name__ == "__main__":
    try:
        site = build_site(Path(__file__).parents[2])
    except InputError as error:
        sys.exit(str(error))
    print(f"To read it: python -m http.server -b 127.0.0.1 -d {site.name}")
