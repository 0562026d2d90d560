"""From a user's bytes to text."""

from json import detect_encoding


def decode(data: bytes) -> str:
    """UTF-16 or UTF-8, whichever the first bytes show, and else Windows-1252."""
    from bs4.dammit import UnicodeDammit  # slow to load, and large ASCII tables do without it

    encodings = [detect_encoding(data), "windows-1252"]
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or ""
