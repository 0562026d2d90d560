"""From a user's bytes to text."""


def decode(data: bytes) -> str:
    """UTF-16 where a byte order mark says so, else UTF-8, else Windows-1252."""
    from bs4.dammit import UnicodeDammit  # slow to load, and large ASCII tables do without it

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
