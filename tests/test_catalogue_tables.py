"""The catalogue's tables, from made-up probabilities."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from making import CLASSES, recipe, untrained, write_shots
from shotflow.config.labels import Labels
from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.errors import BadShotError
from shotflow.models.model import Model, Prediction
from shotflow.models.weights import save_model
from shotflow.shots.shot import Shot, Trace
from shotflow.state.archive import label_batch
from shotflow.state.card import EventRule, StateCalibration, StateCard
from shotflow.state.catalogue import write_catalogue
from shotflow.state.events.tracker import tracker_of
from shotflow.state.model import StateModel
from shotflow.state.shot_tables import tabulate

STEP, START, GAP = 50e-6, 1.0, -1
BASE = recipe()
LOW, HIGH, ELMS = {"L", "L-mode"}, {"H", "Hmode", "ELM_free_H"}, {"ELM", "ELM_type_I", *CLASSES[2:]}


def model_of(classes, base=BASE, **rules):
    signals = base.signals.model_copy(update={"labels": Labels(codes=classes)})
    own = base.model_copy(update={"signals": signals})
    return StateModel(
        StateCard(recipe=own, family="fast", params={}, calibration=StateCalibration(**rules)), None
    )


def prediction_of(model, p, step=STEP):
    named = {f"p_{name}": column for name, column in zip(model.outputs, p.T, strict=True)}
    return Prediction("1", {"time": START + step * np.arange(len(p)), **named}, [])


def sure(model, *stretches):
    """Probabilities of one for (class, rows) in turn. A class of None is a gap."""
    rows = np.vstack([np.eye(len(model.outputs)), np.full(len(model.outputs), np.nan)])
    numbers = [model.outputs.index(name) if name else GAP for name, _ in stretches]
    return rows[np.repeat(numbers, [count for _, count in stretches])]


def tables_of(classes, *stretches):
    model = model_of(classes)
    return tabulate(model, Shot("1", {}), prediction_of(model, sure(model, *stretches)))


def totals(tables):
    return tuple(tables["shots"][0][key] for key in ("h_mode_time", "lh_transitions", "elms"))


def test_a_shot_with_no_transition():
    assert totals(tables_of(CLASSES, ("L", 50))) == (0, 0, 0)
    assert totals(tables_of(CLASSES, ("H", 41))) == (pytest.approx(2e-3), 0, 0)


def test_a_dropout_ends_the_h_mode_and_is_counted():
    tables = tables_of(CLASSES, ("L", 20), ("H", 40), (None, 140))
    assert totals(tables) == (pytest.approx(2e-3), 1, 0)
    assert tables["shots"][0]["unanswered"] == pytest.approx(0.7)
    assert [event["event"] for event in tables["events"]] == ["L-H"]


def test_what_a_model_cannot_know_is_null():
    stretches = ("L-mode", 20), ("ELM_free_H", 20), ("dither", 5), ("Hmode", 20), ("L-mode", 5)
    tables = tables_of(["L-mode", "Hmode", "ELM_free_H", "dither"], *stretches)
    assert totals(tables) == (pytest.approx(2e-3), 1, None)
    assert {row["elm_frequency"] for row in tables["shots"] + tables["h_modes"]} == {None}
    for quiet in ("no_ELM", "H", "L"):
        tables = tables_of([quiet, "ELM"], (quiet, 9), ("ELM", 4), (quiet, 9))
        assert totals(tables) == (None, None, 1) and tables["h_modes"] == []
        assert [event["event"] for event in tables["events"]] == ["ELM_start", "ELM_end"]


def test_a_shot_unlike_training_is_flagged_and_counts_for_nothing():
    model = model_of(CLASSES)
    prediction = prediction_of(model, sure(model, ("L", 9), ("H", 9), ("ELM_leading", 3)))
    tables = tabulate(model, Shot("1", {}), replace(prediction, unlike_training=("in1",)))
    assert totals(tables) == (None, None, None) and tables["shots"][0]["unlike_training"] == "in1"
    assert tables["events"] == tables["h_modes"] == tables["intervals"] == []


@pytest.mark.parametrize(("last", "labelled"), [(2.0, False), (1.001, True)])
def test_a_models_labels_do_not_make_a_shot_labelled(last, labelled):
    model = model_of(CLASSES)
    prediction = prediction_of(model, sure(model, ("H", 100)))
    labels = Trace(prediction.columns["time"], np.zeros(100, np.int8))
    tables = tabulate(model, Shot("1", {}, labels, {"model_labelled": [[0, last]]}), prediction)
    assert tables["shots"][0]["has_labels"] == bool(tables["suspect_labels"]) == labelled


@pytest.mark.parametrize(("rate", "short"), [(20_000, 9), (200_000, 99)])
def test_a_label_is_suspect_after_half_a_millisecond_at_any_rate(rate, short):
    model = model_of(CLASSES, recipe(rate=f"{rate} Hz"))
    p = sure(model, ("H", short), ("L", 5), ("H", short + 1))
    prediction = prediction_of(model, p, 1 / rate)
    shot = Shot("1", {}, Trace(prediction.columns["time"], np.zeros(len(p), np.int8)))
    (suspect,) = tabulate(model, shot, prediction)["suspect_labels"]
    assert suspect["start"] == pytest.approx(START + (short + 5) / rate)


def test_a_prediction_without_its_empty_rows_has_the_same_events():
    model = model_of(CLASSES)
    columns = prediction_of(model, sure(model, ("L", 5), (None, 9), ("H", 5), ("L", 5))).columns
    kept = {name: values[~np.isnan(columns["p_L"])] for name, values in columns.items()}
    assert model.events(kept) == model.events(columns) == [(START + 19 * STEP, "H-L")]


class_sets = st.lists(st.sampled_from(sorted(LOW | HIGH | ELMS | {"dither", "no_ELM"})), max_size=5)
cores = st.sampled_from([["L", "H"], CLASSES, ["L-mode", "Hmode", "ELM"], ["no_ELM"], ["H"]])
rules = st.builds(EventRule, smoothing=st.integers(1, 6), length=st.integers(1, 6))


@settings(max_examples=200)
@given(cores, class_sets, rules, rules, st.integers(0, 10**6))
def test_all_tables_agree(core, more, confinement, elms, seed):
    model, rng = (
        model_of([*core, *more], confinement=confinement, elms=elms),
        np.random.default_rng(seed),
    )
    names = rng.choice([*model.outputs, *core, None], 40)
    p = sure(model, (core[0], 30), *zip(names, rng.integers(1, 14, 40), strict=True))
    p[30:] += rng.uniform(0, rng.uniform(0, 1.6), p[30:].shape)
    p = (p / p.sum(1, keepdims=True)).astype(np.float32)
    prediction = prediction_of(model, p)
    tables, events = tabulate(model, Shot("1", {}), prediction), model.events(prediction.columns)
    (summary,) = tables["shots"]

    tracker = tracker_of(model.card, START)
    streamed = [event for row in p for event in tracker.follow(row[None])] + tracker.finish()
    assert [(row["time"], row["event"]) for row in tables["events"]] == events == streamed

    def rows(name):
        return [round((time - START) / STEP) for time, event in events if event == name]

    states, elm_firsts = np.full(len(p), "", object), []
    for interval in tables["intervals"]:
        first, stop = (round((interval[key] - START) / STEP + 0.5) for key in ("start", "end"))
        assert first < stop and set(states[first:stop]) == {""}
        states[first:stop] = interval["state"]
        if interval["state"] in ELMS:
            elm_firsts.append(first)
    assert set(states[np.isnan(p[:, 0])]) <= {""}
    assert summary["unanswered"] == pytest.approx((states == "").mean())

    in_elm = np.zeros(len(p), bool)
    for start, end in zip(rows("ELM_start"), rows("ELM_end"), strict=True):
        in_elm[start : end + 1] = True
    assert in_elm.tolist() == [state in ELMS for state in states]
    assert set(rows("ELM_start")) <= set(elm_firsts)
    assert all(states[row] != "ELM_trailing" for row in rows("ELM_peak"))
    assert summary["elms"] == (len(rows("ELM_start")) if ELMS & {*model.outputs} else None)

    if not (LOW & {*model.outputs} and HIGH & {*model.outputs}):
        assert summary["h_mode_time"] is summary["lh_transitions"] is None
        assert rows("L-H") == rows("H-L") == tables["h_modes"] == []
        return
    letters = dict.fromkeys(LOW, "L") | dict.fromkeys(HIGH | ELMS, "H") | {"": "gap"}
    modes = [(row, letters[state]) for row, state in enumerate(states) if state in letters]
    for name in ("L-H", "H-L"):
        assert rows(name) == [row for (_, a), (row, b) in pairwise(modes) if f"{a}-{b}" == name]
    high = [letters.get(state) == "H" for state in states]
    assert summary["lh_transitions"] == len(rows("L-H"))
    assert summary["h_mode_time"] == pytest.approx(STEP * sum(high[:-1]))
    assert summary["h_mode_time"] == sum(row["end"] - row["start"] for row in tables["h_modes"])
    assert sum(row["elms"] or 0 for row in tables["h_modes"]) == len(rows("ELM_start"))


def test_one_shots_failure_does_not_stop_its_batch(tmp_path, monkeypatch):
    layout = Layout(time_unit="ms", inputs={"light": {}}, labels={"codes": {0: "L", 1: "H"}})
    model = untrained(recipe(channels=1, raw_rate=2e4).model_copy(update={"signals": layout}))
    save_model(tmp_path / "model", model.card, model.network)
    run = Model.run

    def failing(self, shot):
        if shot.name == "2":
            raise BadShotError("too short")
        return run(self, shot)

    monkeypatch.setattr(Model, "run", failing)
    shots = Shots(data=str(write_shots(tmp_path / "raw", 3)))
    label_batch(tmp_path / "model", "hash", shots, tmp_path / "part")
    write_catalogue([tmp_path / "part"], tmp_path / "out")
    errors = pd.read_parquet(tmp_path / "out" / "shots.parquet").set_index("shot")["error"]
    assert errors.dropna().to_dict() == {"2": "too short"} and len(errors) == 3


def test_a_label_table_is_read_only_where_the_user_names_it(tmp_path):
    (table := tmp_path / "labels.csv").write_text("shot,start,end,state\n1,0,0.01,L\n")
    labels = {"codes": ["L", "H"], "table": str(table)}
    layout = Layout(time_unit="ms", inputs={"light": {}}, labels=labels)
    model = untrained(recipe(channels=1, raw_rate=2e4).model_copy(update={"signals": layout}))
    save_model(tmp_path / "model", model.card, model.network)
    shots = Shots(data=str(write_shots(tmp_path / "raw", 2)))
    for named, labelled in ((None, [False, False]), (str(table), [True, False])):
        label_batch(
            tmp_path / "model", "hash", shots, out := tmp_path / str(bool(named)), table=named
        )
        assert list(pd.read_parquet(out / "shots.parquet")["has_labels"]) == labelled
