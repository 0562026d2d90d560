"""Rows of text as aligned columns."""


def aligned(rows: list[list[str]]) -> str:
    """Control characters in a file's names must not reach the terminal."""
    rows = [["".join(filter(str.isprintable, cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
