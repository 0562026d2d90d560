"""Which of a folder's files may be shots, going by their names."""

import re
from pathlib import Path

from shotflow.shots.formats import ending_of, format_of

NOT_DATA = {
    *(".md", ".rst", ".pdf", ".doc", ".docx", ".odt", ".rtf", ".tex", ".bib", ".ppt", ".pptx"),
    *(".png", ".jpg", ".jpeg", ".gif", ".svg", ".eps", ".ps", ".bmp", ".tif", ".tiff", ".fig"),
    *(".mp4", ".avi", ".html", ".htm", ".log", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".lnk"),
    *(".py", ".pyc", ".ipynb", ".m", ".pro", ".jl", ".sh", ".bat", ".md5", ".sha256", ".lock"),
}
ABOUT_THE_DATA = re.compile(
    r"(read_?me|licen[cs]e|copying|citation|changelog|notes?|todo|requirements|manifest"
    r"|checksums?|md5sums?|sha\d+sums?)(?![a-z0-9]).*|~\$.*|thumbs\.db",  # ~$ is Excel's lock
    re.IGNORECASE,
)


def number_in(path: str) -> str:
    """The longest number in a file's name, which is the likeliest to be its shot."""
    name = path.rpartition("/")[2]
    stem = name[: len(name) - len(ending_of(name))]
    return max(re.findall(r"[0-9]+", stem), key=len, default="")


def possible_shots(paths: list[str]) -> list[str]:
    """Files of known formats, and others that seem to be further shots: reading says why not."""
    paths = [path for path in paths if not ABOUT_THE_DATA.fullmatch(path.rpartition("/")[2])]
    known = {path for path in paths if format_of(path)}
    numbers = {number_in(path) for path in known}
    shots = []
    for path in paths if known else []:
        name, number = path.rpartition("/")[2], number_in(path)
        if path in known:
            shots.append(path)
        elif ending_of(name) in NOT_DATA or (Path(path).is_dir() and name != number):
            continue
        # A file with a known shot's number belongs to that shot.
        elif (number and number not in numbers) or (numbers == {""} and len(known) > 1):
            shots.append(path)
            numbers |= {number} - {""}
    return shots
