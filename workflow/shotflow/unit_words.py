"""The words that may stand in a unit. Any other word is not understood, so it is never converted.

A general registry would read `ph` as picohours and `turn` as 2 pi. Here each unit takes only the
prefixes that laboratories use with it.
"""

import math
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Unit:
    size: float = 1.0
    powers: dict[str, int] = field(default_factory=dict)
    """The power of each base unit. Angles and things that are counted are bases too."""

    def times(self, other: "Unit", power: int = 1) -> "Unit":
        powers = {
            base: self.powers.get(base, 0) + power * other.powers.get(base, 0)
            for base in self.powers | other.powers
        }
        return Unit(self.size * other.size**power, {base: n for base, n in powers.items() if n})


PREFIXES = {
    "": ("", 1.0),
    "f": ("femto", 1e-15),
    "p": ("pico", 1e-12),
    "n": ("nano", 1e-9),
    "u": ("micro", 1e-6),
    "m": ("milli", 1e-3),
    "c": ("centi", 1e-2),
    "d": ("deci", 1e-1),
    "h": ("hecto", 1e2),
    "k": ("kilo", 1e3),
    "M": ("mega", 1e6),
    "G": ("giga", 1e9),
    "T": ("tera", 1e12),
}
COUNTED = (
    *("count", "photon", "neutron", "particle", "electron", "ion", "atom", "molecule", "sample"),
)
# These keep their meaning in any case, with no prefix or with c or k.
CASELESS = ("A", "V", "W", "J", "m", "eV", "Hz", "Wb", "Pa")
EXACT: dict[str, Unit] = {}
"""By their spelling, in which case matters."""
ANY_CASE: dict[str, Unit] = {}
"""By their spelling in lower case."""


def _define(symbols: str, names: str, prefixes: str = "", size: float = 1, **powers: int) -> None:
    """Add a unit's symbols and its names, each parted by spaces, with each letter of `prefixes`.

    `size` is the unit in SI, and `powers` are those of the base units.
    """
    for prefix in ("", *prefixes):
        prefix_name, scale = PREFIXES[prefix]
        unit = Unit(size * scale, powers)
        for symbol in symbols.split():
            EXACT[prefix + symbol] = unit
            # Other symbols change their meaning with their case: mW and MW, uV and UV, kg and kG.
            if prefix in ("", "c", "k") and symbol in CASELESS:
                ANY_CASE[(prefix + symbol).lower()] = unit
        for name in (name + plural for name in names.split() for plural in ("", "s")):
            ANY_CASE[prefix_name + name] = unit
            if prefix in ("m", "M") and {"m", "M"} <= set(prefixes):
                EXACT[prefix + name.capitalize()] = unit
            else:
                ANY_CASE[prefix.lower() + name] = unit


_define("s", "second sec", "fpnum", s=1)
_define("", "minute min", size=60, s=1)
_define("h", "hour hr", size=3600, s=1)
_define("", "day", size=86400, s=1)
_define("Hz", "hertz", "mkMGT", s=-1)
_define("m", "metre meter", "pnumcdk", m=1)
_define("", "micron", size=1e-6, m=1)
_define("Å", "angstrom", size=1e-10, m=1)
_define("in", "inch", size=0.0254, m=1)
_define("ft", "", size=0.3048, m=1)
_define("cc", "", size=1e-6, m=3)
_define("L l", "litre liter", "m", size=1e-3, m=3)
_define("g", "gram", "umk", size=1e-3, kg=1)
_define("amu", "", size=1.66053906892e-27, kg=1)
_define("mol", "mole", "umk", mol=1)
_define("A", "ampere amp", "pnumkM", A=1)
_define("At", "", "kM", A=1)  # ampere-turns
_define("V", "volt", "pnumkM", kg=1, m=2, s=-3, A=-1)
_define("W", "watt", "pnumkMGT", kg=1, m=2, s=-3)
_define("VA", "", "kM", kg=1, m=2, s=-3)
_define("J", "joule", "pnumkMG", kg=1, m=2, s=-2)
_define("Wh", "", "kM", size=3600, kg=1, m=2, s=-2)
_define("eV", "electronvolt", "mkMG", size=1.602176634e-19, kg=1, m=2, s=-2)
_define("", "erg", size=1e-7, kg=1, m=2, s=-2)
_define("N", "newton", "mkM", kg=1, m=1, s=-2)
_define("Nm", "", "k", kg=1, m=2, s=-2)
_define("T", "tesla", "pnum", kg=1, s=-2, A=-1)
_define("G", "gauss", "mk", size=1e-4, kg=1, s=-2, A=-1)
_define("Wb Vs Vsec", "weber", "numk", kg=1, m=2, s=-2, A=-1)
_define("H", "henry", "num", kg=1, m=2, s=-2, A=-2)
_define("Ω ohm", "ohm", "numkM", kg=1, m=2, s=-3, A=-2)
_define("Pa", "pascal", "numhkMG", kg=1, m=-1, s=-2)
_define("bar", "bar", "numkM", size=1e5, kg=1, m=-1, s=-2)
_define("", "torr", "um", size=101325 / 760, kg=1, m=-1, s=-2)
_define("mmHg", "", size=133.322387415, kg=1, m=-1, s=-2)
_define("", "atm", size=101325, kg=1, m=-1, s=-2)
_define("", "psi", size=6894.757293168, kg=1, m=-1, s=-2)
_define("K", "kelvin", "mkM", K=1)
_define("°K", "degk", K=1)
_define("", "degc °c celsius", celsius=1)  # no factor turns it into kelvin
_define("C", "coulomb", "pnum", A=1, s=1)
_define("F", "farad", "pnum", kg=-1, m=-2, s=4, A=2)
del EXACT["C"], EXACT["F"]  # with no prefix, they may be temperatures
_define("", "siemens", "umkM", kg=-1, m=-2, s=3, A=2)
_define("Gy", "gray", "num", Gy=1)
_define("Sv", "sievert", "num", Sv=1)
_define("Bq", "becquerel", "kMGT", Bq=1)
_define("rad", "radian", "umk", rad=1)
_define("°", "degree deg", size=math.pi / 180, rad=1)
_define("sr", "steradian ster", sr=1)
_define("", "turn", turn=1)
_define("%", "percent pct", size=1e-2)
_define("ppm", "", size=1e-6)
_define("", "dimensionless unitless")
_define("cts", "count", count=1)
_define("cps", "", "kM", count=1, s=-1)
_define("ph", "photon", photon=1)
_define("n", "neutron", neutron=1)
_define("", "particle", particle=1)
_define("el", "electron", electron=1)
_define("", "ion", ion=1)
_define("", "atom", atom=1)
_define("", "molecule", molecule=1)
_define("Sa", "sample", "kMG", sample=1)
SPELLINGS = {"MHZ": "MHz", "Mhz": "MHz", "GHZ": "GHz", "Ghz": "GHz", "MM": "mm"}
SPELLINGS |= {"mus": "us", "musec": "us", "inches": "in"}
EXACT |= {spelling: EXACT[symbol] for spelling, symbol in SPELLINGS.items()}

# Whole units, but not words of a longer one: the MS of MS/m is no time.
WHOLE = {
    spelling: EXACT[f"{prefix}s"]
    for prefix in ("", "m", "u", "n")
    for spelling in (f"{prefix}S", f"{prefix.upper()}S", f"{prefix.upper()}s")
} | {
    prefix + rate: EXACT[f"{prefix}Hz"] for prefix in ("", "k", "M", "G") for rate in ("S/s", "SPS")
}
