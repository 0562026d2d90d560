"""Where the workflow's own files are, in a checkout or in an installed wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]
PRESETS = ROOT / "workflow" / "presets"
PROFILES = ROOT / "workflow" / "profiles"
