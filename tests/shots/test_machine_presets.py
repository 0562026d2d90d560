"""The presets on files of their archives' layouts, and the examples on real files."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

from shotflow.config.signals import Layout
from shotflow.errors import BadShotError
from shotflow.locations import ROOT
from shotflow.pipeline.config import load
from shotflow.shots.finding.listing import list_shots
from shotflow.shots.ingest import ingest_shots, read_entry
from shotflow.shots.reading.read import from_dataset, read_shot
from shotflow.shots.store import Store

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
TIME = np.arange(500) * 2e-5
ONES = np.ones(500)


def study(preset, data, **shots):
    found = load(preset=preset, data=str(data)).studies[preset]
    return found.model_copy(update={"shots": found.shots.model_copy(update=shots)})


def write_mast(path, version, commit="abc", ip=6e5, only=None):
    """A shot as FAIR-MAST has had them since May 2026. `only` ingests one group again."""

    def signals(**values):
        return {
            name: ("time", value * ONES, {"units": unit}) for name, (value, unit) in values.items()
        }

    groups = {
        "summary": signals(ip=(ip, "A"), line_average_n_e=(3e19, "1 / m ** 3"), unused=(1, "")),
        "equilibrium": signals(
            beta_tor_normal=(2, ""),
            beta_tor=(5, ""),
            plasma_energy=(9e4, "J"),
            wmhd=(1, "J"),
            q95=(4, ""),
        ),
        "pf_active": {
            "coil_current": (("current_channel", "time"), [ONES, 2e4 * ONES], {"units": "A"}),
            "current_channel": ["P2IL FEED", "SOL"],
        },
        "spectrometer_visible": {
            "filter_spectrometer_dalpha_voltage": (("dalpha_channel", "time"), [ONES, 5 * ONES]),
            "dalpha_channel": ["HM10/R", "HM10/T"],
        },
    }
    stamps = {"commit_url": f"a/{commit}", "ingested_at": "2026-05-20T10:00:00"}
    for name in [only] if only else groups:
        group = xr.Dataset(groups[name], {"time": TIME}, stamps)
        group.to_zarr(path, group=name, mode="w", zarr_format=version, consolidated=False)


def test_the_release_is_that_of_the_groups_that_are_read(tmp_path):
    write_mast(path := tmp_path / "7.zarr", 3)
    layout = study("mast-response", tmp_path).signals
    write_mast(path, 3, "def", only="spectrometer_visible")
    assert read_shot(path, layout).provenance["release"] == "abc"
    write_mast(path, 3, "def", only="pf_active")
    with pytest.raises(
        BadShotError, match=r"mixes releases \(q95 is from abc, solenoid is from def"
    ):
        read_shot(path, layout)


@pytest.mark.parametrize("held", ["XIM_DA/", ""])
@pytest.mark.parametrize("asked", ["XIM_DA/", ""])
def test_channels_match_with_or_without_their_common_prefix(held, asked):
    names = [held + name for name in ("HM10/R", "HM10/T", "HU10/T")]
    shot = xr.Dataset({"x": (("c", "time"), np.c_[[1, 2, 3]] * ONES)}, {"time": TIME, "c": names})

    def read(channel):
        return from_dataset(shot, Layout(inputs={"x": {"channel": asked + channel}}))

    assert (read("HM10/T").signals["x"].values == 2).all()
    for other in ("R", "T", "HL10/T"):
        with pytest.raises(BadShotError, match="no channel"):
            read(other)


@pytest.mark.parametrize("version", [2, 3])
def test_mast_over_http(server, version):
    write_mast(server.folder / "7.zarr", version)
    response = study("mast-response", server.url, fetch=("7",))
    (entry,) = list_shots(response.shots)
    shot = read_entry(entry, response.signals)
    values = {name: trace.values[0] for name, trace in shot.signals.items() if len(trace.time)}
    expected = {
        "ip": 6e5,
        "ne_line": 3e19,
        "solenoid": 2e4,
        "beta_n": 2,
        "beta_t": 5,
        "w_mhd": 9e4,
        "q95": 4,
    }
    assert values == pytest.approx(expected) and shot.provenance["release"] == "abc"
    assert not [path for path in server.asked if "unused" in path or "spectrometer" in path]

    server.asked.clear()
    read_entry(entry, response.signals)
    assert not [path for path in server.asked if "summary/ip" in path and ".zgroup" not in path]

    write_mast(server.folder / "7.zarr", version, commit="def", ip=7e5)
    assert_allclose(read_entry(entry, response.signals).signals["ip"].values, 7e5)

    (server.folder / "labels").mkdir()
    (server.folder / "labels" / "7.csv").write_text("Time,Height,Type,Valid\n0.005,1,Type I,1.0\n")
    elms = read_entry(entry, study("mast-elms", server.url).signals)
    assert_allclose(TIME[elms.labels.values == 0][[0, -1]], [0.0048, 0.0056])
    assert elms.provenance["saturated"] == {"d_alpha": 1}


@pytest.mark.parametrize("remote", [False, True])
def test_tcv(server, remote):
    names = "Halpha1 IP IPLA BZERO FIR_LIDs_core PECRH KAPPA BETAN BETAP BETAT Wtot Q95"
    columns = dict.fromkeys(names.split(), -ONES) | {"PNBI": np.nan * ONES}
    columns |= {"time": TIME, "label_conf": np.resize([0, 1, 2, np.nan], 500)}
    (server.folder / "data").mkdir()
    pd.DataFrame(columns).to_parquet(server.folder / "data" / "TCV_confstate_7.parquet")
    data = f"{server.url}/data" if remote else server.folder
    state, response = (study(name, data, fetch=("7",)) for name in ("tcv-state", "tcv-response"))
    (entry,) = list_shots(state.shots)
    labels = read_entry(entry, state.signals).labels.values
    assert [(*state.signals.labels.classes, None)[at] for at in labels[:4]] == [
        "L",
        "dither",
        "H",
        None,
    ]
    signals = read_entry(entry, response.signals).signals
    assert (signals["ip_ref"].values == 1).all() and (signals["p_nbi_1"].values == 0).all()


@pytest.mark.parametrize(
    ("name", "folder", "count"),
    [
        ("mast-response", "mast", 3),
        ("mast-elms", "mast", 3),
        ("cmod", "cmod", 99),  # one shot has no density
        ("cmod-mat", "cmod", 1),
        ("tcv", "tcv", 12),
        ("tcv-labels", "tcv", 1),
        ("vest", "vest-imas", 1),
    ],
)
def test_real_files_go_through_ingest(real_data, tmp_path, name, folder, count):
    example = ROOT / "docs" / "examples" / f"{name}.yaml"
    source = {"path": example} if example.exists() else {"preset": name}
    found = load(**source, data=str(real_data / folder)).studies[name]
    ingest_shots(found.shots, found.signals, tmp_path / "out")
    shots = list(Store(tmp_path / "out"))
    assert len(shots) == count
    if name == "cmod":
        table = pd.read_csv(real_data / "cmod" / "random100.csv").sort_values("time")
        for shot in shots:
            rows = table[table.shot == int(shot.name)]
            assert_allclose(shot.signals["ip"].values, rows.ip.abs() / 1000, rtol=1e-6)
