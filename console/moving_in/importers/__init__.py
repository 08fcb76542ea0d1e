"""Reads other programs' job files as Wakeline's entries. `importing.import_text` is the way in."""
