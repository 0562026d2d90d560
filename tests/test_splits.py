"""No test shot, nor any copy of one, reaches a model or its parents."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from making import as_shot, dataset_of, wandering, write_shots
from shotflow import ShotflowError
from shotflow.config.datasets import Split
from shotflow.config.signals import Layout
from shotflow.datasets.fingerprint import fingerprint, twin_groups
from shotflow.datasets.lineage import ShotIdentity, learned_among
from shotflow.datasets.split import Candidate, assign, assign_and_remember, drift_warnings
from shotflow.shots.finding.listing import Entry
from shotflow.tasks import open_dataset

LAYOUT = Layout(inputs={"in0": {}, "in1": {}})


def candidates(names, split="", **marks):
    """`marks` gives, for a field of a candidate, the shots for which it is true."""
    return [
        Candidate(
            Entry(str(n), f"/raw/{n}.csv", "", {"split": split}),
            True,
            **{key: n in marked for key, marked in marks.items()},
        )
        for n in names
    ]


def shots_of(splits, part):
    return {int(name) for name, split in splits.items() if split == part}


def splits_of(dataset):
    return {shot["shot"]: shot["split"] for shot in open_dataset(dataset).summary["shots"]}


@given(st.integers(3, 200), st.integers(0, 9))
def test_a_random_split_is_near_its_shares_and_never_empty(count, seed):
    splits, deviation = assign(candidates(range(count)), Split(seed=seed)), (0.16 * count) ** 0.5
    assert set(splits.values()) == {"train", "validation", "test"}
    for part in ("validation", "test"):
        assert abs(len(shots_of(splits, part)) - count / 5) < 4 * deviation


@given(st.lists(st.integers(1, 99999), min_size=8, max_size=40, unique=True), st.booleans())
def test_a_shot_keeps_its_split_as_others_come_and_go(tmp_path_factory, names, hidden):
    memory, known = tmp_path_factory.mktemp("memory") / "split.json", {}
    settings = Split(keep_labels=2 if hidden else None)
    for present in (names[:3], names[:4], names[:7], names, names[:-1], names):
        splits = assign_and_remember(candidates(sorted(present)), settings, memory)
        assert all(known.setdefault(name, split) == split for name, split in splits.items())


@pytest.mark.parametrize("first", [1, 1000, 30400, 1150804003])
def test_from_twenty_shots_a_split_needs_no_memory_to_stay(first):
    last = assign(candidates(range(first, first + 300)), Split())
    for count in range(20, 60):
        assert assign(candidates(range(first, first + count)), Split()).items() <= last.items()


def test_a_chronological_split_tests_on_the_latest_shots():
    splits = assign(candidates(range(5)), Split(by="chronological"))
    assert list(splits.values()) == ["train", "train", "train", "validation", "test"]


def test_a_chronological_split_keeps_its_cuts_as_shots_are_added(tmp_path):
    settings, memory = Split(by="chronological"), tmp_path / "split.json"
    first = assign_and_remember(candidates([10, 20, 30, 40, 50]), settings, memory)
    assert not drift_warnings(first, settings)
    later = assign_and_remember(
        candidates([5, 10, 20, 30, 40, 45, *range(50, 56)]), settings, memory
    )
    assert first.items() <= later.items()
    assert (later["5"], later["45"], later["55"]) == ("train", "validation", "test")
    assert "6 of the 12 shots are test shots" in drift_warnings(later, settings)[0]
    anew = assign_and_remember(candidates(later), Split(by="chronological", seed=1), memory)
    assert shots_of(anew, "test") == {54, 55}


def test_hidden_labels_come_from_training_shots_alone():
    whole, hidden = (assign(candidates(range(20)), Split(keep_labels=keep)) for keep in (None, 3))
    assert len(shots_of(hidden, "train")) == 3
    assert shots_of(hidden, "unlabelled") < shots_of(whole, "train")


def test_an_empty_split_stops_the_run():
    with pytest.raises(ShotflowError, match="the test and validation split is empty"):
        assign(candidates(range(9), "train"), Split())


@pytest.mark.parametrize("mark", ["learned", "model_labelled"])
@pytest.mark.parametrize("by", ["random", "chronological"])
def test_learned_and_model_labelled_shots_are_never_tested(mark, by):
    splits = assign(candidates(range(40), **{mark: range(5, 40)}), Split(by=by))
    assert set() < shots_of(splits, "test") < set(range(5))


def test_a_parent_that_has_learned_the_chosen_test_shots_stops_the_run():
    rest = candidates([1], "train") + candidates([2], "validation")
    with pytest.raises(ShotflowError, match=r"learned from 1 of the test shots \(4\)"):
        assign(rest + candidates([3, 4], "test", learned=[4]), Split())
    with pytest.raises(ShotflowError, match=r"test split is empty.*learned from 9"):
        assign(candidates(range(9), learned=range(9)), Split())


COPIES = {
    "three decimals": lambda x: as_shot(x.round(3), 2e4),
    "one decimal": lambda x: as_shot(x.round(1), 2e4),
    "two digits": lambda x: as_shot(np.strings.mod("%.2g", x).astype(np.float32), 2e4),
    "every other sample": lambda x: as_shot(x[::2], 1e4),
    "no last sample": lambda x: as_shot(x[:-1], 2e4),
    "no first sample, and the same start": lambda x: as_shot(x[1:], 2e4),
    "both ends cut": lambda x: as_shot(x[len(x) // 9 : -len(x) // 9], 2e4, 1 + len(x) // 9 / 2e4),
    "a clock from zero": lambda x: as_shot(x, 2e4, 0.0),
}


@given(st.sampled_from(sorted(COPIES)), st.integers(200, 5000), st.integers(0, 29))
def test_a_copy_is_recognised_among_other_shots(kind, length, which):
    traces = [wandering(length, seed=seed) for seed in range(30)]
    shots = [*(as_shot(values, 2e4) for values in traces), COPIES[kind](traces[which])]
    assert twin_groups([fingerprint(shot, LAYOUT) for shot in shots]) == [*range(30), which]


def interpolated(values, rate, first=0.0, start=1.0):
    """A copy of a 20 kHz shot on another clock, which begins `first` seconds into it."""
    time = np.arange(len(values)) / 2e4
    wanted = np.arange(first, time[-1], 1 / rate)
    columns = [np.interp(wanted, time, column) for column in values.T]
    return as_shot(np.column_stack(columns).astype(np.float32), rate, start + first)


ALTERED_COPIES = {
    "another gain": lambda x: as_shot(1.07 * x, 2e4),
    "another unit and sign": lambda x: as_shot(-1000 * x, 2e4),
    "half a sample later": lambda x: interpolated(x, 2e4, 2.5e-5),
    "a slower clock": lambda x: interpolated(x, 17e3),
    "a faster clock, and the start cut": lambda x: interpolated(x, 33e3, len(x) / 4e5),
    "a faster clock from zero, and another gain": lambda x: interpolated(3 * x, 33e3, start=0),
}


@pytest.mark.parametrize("kind", ALTERED_COPIES)
@pytest.mark.parametrize("length", [1100, 3000, 50_000])
def test_an_interpolated_or_rescaled_copy_is_recognised(kind, length):
    traces = [2 + wandering(length, seed=seed) for seed in range(12)]
    shots = [*(as_shot(values, 2e4) for values in traces), ALTERED_COPIES[kind](traces[7])]
    assert twin_groups([fingerprint(shot, LAYOUT) for shot in shots]) == [*range(12), 7]


@pytest.mark.parametrize(("count", "same_response"), [(3, False), (9, True)])
def test_shots_that_replay_one_modulation_are_not_copies(count, same_response):
    rng = np.random.default_rng(0)
    modulation = np.repeat(rng.normal(size=300), 10)
    prints = []
    for seed in range(count):
        response = modulation if same_response else wandering(3000, seed=seed)[:, 0]
        values = 5 + np.c_[modulation, response] + rng.normal(0, 0.05, (3000, 2))
        prints.append(fingerprint(as_shot(np.float32(values), 2e4), LAYOUT))
    assert twin_groups(prints) == list(range(count))


def test_a_scan_with_no_noise_holds_no_copies():
    shape = np.sin(np.linspace(0, 9, 2000)) ** 2
    scan = [np.float32(np.c_[size * shape, size * shape]) for size in (1, 1.2, 1.4)]
    assert twin_groups([fingerprint(as_shot(x, 1e3), LAYOUT) for x in scan]) == [0, 1, 2]


def test_a_fingerprint_that_was_saved_without_ripples_still_finds_its_copy():
    values = wandering(900)
    saved = ShotIdentity(shot="1", fingerprint=fingerprint(as_shot(values, 2e4), LAYOUT))
    stored = saved.model_dump(mode="json", exclude={"fingerprint": {"__all__": {"ripples"}}})
    assert "ripples" not in stored["fingerprint"]["in0"]
    copy = ShotIdentity(shot="2", fingerprint=fingerprint(as_shot(values.round(3), 2e4), LAYOUT))
    assert learned_among([copy], [ShotIdentity.model_validate(stored)]) == {"2"}


@pytest.mark.parametrize("decimals", [2, 7])
def test_repeats_of_one_discharge_are_not_copies(decimals):
    rng, reference = np.random.default_rng(0), np.sin(np.linspace(0, 3, 900))
    repeats = [np.c_[reference, reference + rng.normal(0, 0.01, 900)] for _ in range(200)]
    prints = [fingerprint(as_shot(np.float32(v.round(decimals)), 1e3), LAYOUT) for v in repeats]
    assert twin_groups(prints) == list(range(200))


def test_a_round_setting_is_no_rounded_copy_of_another():
    ramp = np.linspace(0, 1, 400)
    scan = [np.c_[ramp, np.full(400, current)] for current in (1e6, 1.1e6, 1.2e6)]
    prints = [fingerprint(as_shot(np.float32(values), 1e3), LAYOUT) for values in scan]
    assert twin_groups(prints) == [0, 1, 2]


def test_copies_of_a_shot_stay_on_one_side(tmp_path):
    raw = write_shots(tmp_path / "raw")
    shutil.copy(raw / "1.csv", raw / "97.csv")
    lines = (raw / "2.csv").read_text().splitlines()
    (raw / "98.csv").write_text("\n".join(lines[:-1]))
    rows = np.loadtxt(raw / "3.csv", delimiter=",", skiprows=1)
    np.savetxt(raw / "99.csv", rows, "%.3f", ",", header=lines[0], comments="")
    dataset = dataset_of(raw, tmp_path)[1]
    splits = splits_of(dataset)
    assert [splits[name] for name in ("2", "98", "3", "99")] == ["train"] * 4
    assert "same signals as shot 1" in open_dataset(dataset).summary["rejected"][0]["reason"]


def test_a_copy_of_a_shot_that_the_sheet_holds_out_is_held_out(tmp_path):
    raw = write_shots(tmp_path / "raw", 4)
    shutil.copy(raw / "1.csv", raw / "5.csv")
    (sheet := tmp_path / "sheet.csv").write_text(
        "shot,split\n1,train\n2,train\n3,val\n4,test\n5,test"
    )
    shots = {"data": str(raw), "sheet": sheet, "pattern": "{shot}.csv"}
    assert splits_of(dataset_of(raw, tmp_path, shots=shots, split={})[1])["1"] == "test"
