"""The one form in which text is compared."""

import unicodedata


def normalise(text: str) -> str:
    """NFC, with single spaces between words and none at the ends."""
    return unicodedata.normalize("NFC", " ".join(text.split()))
