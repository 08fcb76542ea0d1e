"""`python -m console.reference` writes the pages of docs/reference/ in this checkout."""

import json
import sys
from pathlib import Path

from console.reference import commands, fields, json_schemas, settings

_FOLDER = Path(__file__).parents[2] / "docs" / "reference"

if not _FOLDER.is_dir():
    sys.exit(f"Error: there is no {_FOLDER}. Run this in a checkout of Wakeline.")
for name, module in {"commands": commands, "fields": fields, "settings": settings}.items():
    path = _FOLDER / f"{name}.md"
    path.write_text(module.page(), encoding="utf-8")
    print(f"Wrote {path}")
for name, schema in json_schemas.SCHEMAS.items():
    path = _FOLDER / f"{name}.schema.json"
    path.write_text(json.dumps(schema(), indent=2) + "\n", encoding="utf-8")
    print(f"Wrote {path}")
