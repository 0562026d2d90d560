import math

import pint
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shotflow.errors import ShotflowError
from shotflow.unit_words import EXACT
from shotflow.units import factor, is_time, is_unscaled, quantity, stated

SYMBOLS = {"A": "ampere", "V": "volt", "W": "watt", "J": "joule", "eV": "eV", "Pa": "pascal"}
PREFIXES = {"m": "milli", "": "", "k": "kilo", "M": "mega"}


@pytest.fixture(scope="module")
def registry():
    return pint.UnitRegistry()


@pytest.mark.parametrize(
    ("spellings", "target", "expected"),
    [
        ("Amps|amp|AMPERES|A*turn|A-turns|ampere turns", "A", 1),
        ("kA*turn|kA turn|kA.turn|kAturns|kAt|KA|kAmps|kiloamperes|kilo-amps", "A", 1e3),
        ("Watts|WATT|w|J/s", "kW", 1e-3),
        ("MW|MWatts|Megawatts", "W", 1e6),
        ("mW|mWatts|milliwatt", "W", 1e-3),
        ("Tesla|tesla|Wb/m^2|V s/m2", "mT", 1e3),
        ("gauss|Gauss|G", "T", 1e-4),
        ("Torr|torr|TORR", "Pa", 133.322368421),
        ("mbar|hPa", "Pa", 100),
        ("/m^3|1/m3|m-3|m**-3|m⁻³|m^{-3}|m^(-3)|M^-3|per m3|particles/m³", "cm^-3", 1e-6),
        ("1e19 m^-3|10^19 m-3|10**19/m^3|x10^19 m-3|10¹⁹ m⁻³|1E+19*m-3|E19/m3", "m^-3", 1e19),
        ("KeV|kev|KEV", "eV", 1e3),
        ("MS|mS|msec|MSEC|Milliseconds", "s", 1e-3),
        ("SEC|S|Seconds|secs", "ms", 1e3),
        ("us|US|usec|\N{MICRO SIGN}s|\N{GREEK SMALL LETTER MU}s", "s", 1e-6),
        ("MHz|MHZ|MS/s|Msamples/s", "Hz", 1e6),
        ("ph/s|photons/sec|counts/s|cps", "1/s", 1),
        ("%|percent", "1", 0.01),
        ("deg|degrees|°", "rad", math.pi / 180),
        ("°C|deg C|Celsius", "degC", 1),
        ("kW/m2/sr|kW/(m^2 sr)|kW m-2 sr-1", "W.m^-2.sr^-1", 1e3),
        ("2.5 mV", "V", 0.0025),
        ("nA", "A", 1e-9),
        ("m^-3*1e19|m-3 1e19|m^-3 x 10^19|[1e19 m-3]|1e19 #/m3|1e13 CM-3", "m^-3", 1e19),
        ("n/cm2/s|(cm^2 s)^-1|atoms/(cm2 s)", "1/m^2/s", 1e4),
        ("Pam3/s|Pa.m^3.s^-1|10 mbarl/s", "Pa m3/s", 1),
        ("kiloelectron_volt|kilo electron volts", "eV", 1e3),
        ("ms.|(ms)|1e3 mus", "s", 1e-3),
        ("degK|deg K|°K|degrees Kelvin", "K", 1),
        ("kWh", "MJ", 3.6),
        ("uC", "A s", 1e-6),
        ("mSv/h", "uSv/h", 1e3),
    ],
)
def test_spellings_of_laboratories(spellings, target, expected):
    for spelling in spellings.split("|"):
        assert factor(stated(spelling), target) == pytest.approx(expected, rel=1e-9), spelling


@pytest.mark.parametrize(
    "pair",
    [
        *("ph/s>", "ph>s", "ph/s>counts/s", "rad/s>Hz", "rpm>Hz", "Wb/rad>Wb", "W/sr>W", "rad>"),
        *("turn>rad", "V/turn>V", "counts>V", "counts>%", "V/count>V", "eV>K", "degC>K", "C>A s"),
        *("a.u.>m", "au>m", "mw>W", "Mw>W", "ma>A", "MAMPS>A", "mhz>Hz", "UV>V", "MS/m>S/m"),
        *("Gs>s", "Tm>m", "at>Pa", "dB>", "0>", "2>", "656>1", "0 A>A", "10e19 m-3>m-3"),
        *("1019 m-3>m-3", "W/m2 sr>W/m2/sr", "A1>kA", "E1>", "m/>m", "(m>m", "9**9**9>"),
    ],
)
def test_what_is_not_sure_is_refused(pair):
    with pytest.raises(ShotflowError, match="cannot convert"):
        factor(*pair.split(">"))


def test_what_a_unit_is():
    assert all(map(is_unscaled, ["Amps", "ph/s", "m^-3", "A turn", "rad"]))
    assert not any(map(is_unscaled, ["kV", "%", "1e19 m-3", "eV", "widgets"]))
    assert is_time("SEC") and not is_time("Hz") and not is_time("")
    assert stated("a.u.") is None and stated("N/A") is None
    assert quantity("2e19 m-3", "1e19 m^-3") == 2


def test_every_symbol_agrees_with_pint(registry):
    # pint reads these otherwise, or not at all.
    ours = (
        "At",
        "G",
        "Vs",
        "Nm",
        "VA",
        "cts",
        "cps",
        "ph",
        "el",
        "Sa",
        "HZ",
        "hz",
        "sr",
        "MM",
        "Gy",
        "Sv",
        "Bq",
    )
    for symbol in (one for one in EXACT if not one.endswith(ours)):
        if symbol in registry:
            base = registry.Quantity(1, symbol).to_base_units()
            target = f"{base.units:~C}"
            assert factor(symbol, target) == pytest.approx(base.magnitude, rel=1e-9), symbol


@given(
    st.lists(
        st.tuples(
            *map(st.sampled_from, map(list, [SYMBOLS, PREFIXES, PREFIXES])),
            st.sampled_from([-2, -1, 2, 3]),
        ),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from([" ", "*", ".", " * "]),
    st.sampled_from(["^", "**", ""]),
)
def test_products_agree_with_pint(registry, terms, times, caret):
    source = times.join(f"{prefix}{symbol}{caret}{power}" for symbol, prefix, _, power in terms)
    target = " ".join(f"{prefix}{symbol}^{power}" for symbol, _, prefix, power in terms)
    expected = math.prod(
        registry.Quantity(1, first + symbol).to(second + symbol).magnitude ** power
        for symbol, first, second, power in terms
    )
    assert factor(source, target) == pytest.approx(expected, rel=1e-12)


@given(st.sampled_from(["A", "W", "V", "J", "Hz", "eV"]), st.sampled_from("mM"), st.randoms())
def test_milli_and_mega_are_never_confused(symbol, prefix, random):
    spelling = prefix + "".join(random.choice([char.lower(), char.upper()]) for char in symbol)
    try:
        assert factor(spelling, symbol) == {"m": 1e-3, "M": 1e6}[prefix]
    except ShotflowError:
        assert spelling != prefix + symbol


@settings(max_examples=300)
@given(st.text("mMkAsWVe0129^*/().- ³%", max_size=12))
def test_any_text_gives_a_usable_factor_or_a_refusal(text):
    for target in ("", "s", "A"):
        try:
            there = factor(text, target)
        except ShotflowError:
            continue
        assert there > 0 and there * factor(target, text) == pytest.approx(1)
