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


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _stem(path: str) -> str:
    name = _name(path)
    return name[: len(name) - len(ending_of(name))].casefold()


def numbers_in(path: str) -> tuple[int, ...]:
    """The numbers in a file's name. Files that have the same ones belong to one shot."""
    return tuple(map(int, re.findall(r"[0-9]+", _stem(path))))


def possible_shots(paths: list[str]) -> list[str]:
    """Files of known formats, and others that seem to be further shots: reading says why not."""
    paths = [path for path in paths if not ABOUT_THE_DATA.fullmatch(_name(path))]
    shots = set(filter(format_of, paths))
    others = [path for path in paths if path not in shots and ending_of(path) not in NOT_DATA]
    if shots and others:
        stems, numbers = set(map(_stem, shots)), set(map(numbers_in, shots))
        unnumbered = len(shots) > 1 and numbers == {()}
        for path in others:
            stem, own = _stem(path), numbers_in(path)
            beginnings = {stem[: word.end()] for word in re.finditer("[a-z0-9]+", stem)} | {stem}
            is_new = own not in numbers if own else unnumbered
            is_another = is_new and beginnings.isdisjoint(stems)
            if is_another and (stem.isdigit() or not Path(path).is_dir()):
                shots.add(path)
                stems.add(stem)
                numbers.add(own)
    return [path for path in paths if path in shots]
