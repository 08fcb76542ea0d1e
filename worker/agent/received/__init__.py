"""Reads what a person has sent beside text: photos, documents, voice notes, and the message that they reply to."""
