import numpy as np
import pytest

from shotflow.datasets.limits.envelope import Envelope
from shotflow.datasets.scaler import Scaler
from shotflow.simulate import compass, west


def inputs_of(seed, scenario, spike=False):
    signals = west.simulate_shot(np.random.default_rng(seed), 6.0, scenario, spike)
    return np.column_stack([values for _, values in signals.values()][:19])


def test_compass_shots_are_seeded_and_have_the_papers_mix_of_states():
    (first, labels), (again, _) = (
        compass.simulate_shot(np.random.default_rng(1), 0.1) for _ in range(2)
    )
    assert list(first) == ["D_alpha", "IPR1", "IPR9", "IPR14", "McB2"]
    np.testing.assert_array_equal(first["McB2"], again["McB2"])
    high, low, leading, trailing = np.bincount(labels) / len(labels)
    assert min(high, low) > 0.2 and 0.005 < leading < trailing < 0.2


def test_west_shots_have_the_papers_signals_and_heating_stores_energy():
    ohmic, heated = (
        west.simulate_shot(np.random.default_rng(3), 12.0, kind, False) for kind in ("ohmic", "lh")
    )
    assert set(ohmic) == set(west.UNITS) and len(ohmic) == 25
    assert np.diff(ohmic["pf_1"][0][:2]) == pytest.approx(1e-3)
    assert 1 / 12 <= np.diff(ohmic["q0"][0][:2]) <= 1
    assert heated["w_mhd"][1].max() > 1.1 * ohmic["w_mhd"][1].max()
    assert 3 < np.median(ohmic["q95"][1]) < 8.64


def test_the_papers_two_failures_are_flagged_and_ordinary_shots_are_not():
    kinds, names = (
        ["ohmic", "lh", "icrh"],
        list(west.simulate_shot(np.random.default_rng(0), 3, "lh", False))[:19],
    )
    # As in the paper's set, training holds a rare case of each.
    seen = [inputs_of(n, kinds[n % 3]) for n in range(150)] + [
        inputs_of(150, "both"),
        inputs_of(151, "lh", True),
    ]
    scaler = Scaler.fit(np.concatenate([shot[::20] for shot in seen]), "standard")
    envelope = Envelope.fit([scaler.scale(shot) for shot in seen], scaler.scale(np.zeros(19)), 32)

    def flags(*case):
        return envelope.flags(scaler.scale(inputs_of(*case)), names)

    for seed in range(1000, 1010):
        assert any(
            flag.signal.startswith("pf_") and 1000 < flag.start < 4500
            for flag in flags(seed, "ohmic", True)
        )
        assert any(
            "p_lh" in flag.signal and "p_icrh" in flag.signal for flag in flags(seed, "both")
        )
    assert sum(bool(flags(seed, kinds[seed % 3])) for seed in range(2000, 2100)) < 5
