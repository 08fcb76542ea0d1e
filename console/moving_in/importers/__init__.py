"""Imports other programs' job files. Start reading at `importing.import_text`.

A reader for each format turns the file into drafts (`drafts.py`), which are then checked and stored as jobs.
"""
