"""Which MDSplus paths only name a node. A server runs any other as TDI code."""

import re

# TDI's variables begin with `_`, and its constants with `$`.
NAME = r"[A-Za-z][A-Za-z0-9_]*"
PLAIN_NODE = re.compile(rf"(\\({NAME}::)?|[.:])?{NAME}([.:]{NAME})*")


def is_plain_node(path: str) -> bool:
    r"""True of `IP`, `.results:ip`, `\ip` and `\magnetics::top.coils:pf1`."""
    return bool(PLAIN_NODE.fullmatch(path))
