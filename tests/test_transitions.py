from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from making import CLASSES, recipe
from shotflow.state.card import EventRule, StateCalibration
from shotflow.state.events.tracker import EventTracker, find_events
from shotflow.state.events.transitions import (
    candidate_rules,
    choose_rule,
    choose_rules,
    match,
    matched,
    paper_tally,
    paper_transitions,
    smoothed_classes,
)

L, H, UP, DOWN, GAP = range(5)
ROWS = np.vstack([np.eye(4), np.full(4, np.nan)]).astype(np.float32)
stretches = st.lists(st.tuples(st.integers(0, 3), st.integers(1, 6)), min_size=1, max_size=25)
sequences = stretches.map(lambda parts: np.repeat(*np.array(parts).T))
gappy = st.lists(st.tuples(st.integers(0, 4), st.integers(1, 6)), min_size=1, max_size=40).map(
    lambda parts: np.repeat(*np.array(parts).T)
)
rules = st.builds(EventRule, smoothing=st.integers(1, 6), length=st.integers(1, 6))
instants = st.sets(st.integers(0, 60), max_size=12).map(lambda found: np.array(sorted(found), int))


def events(labels, **chosen):
    return [tuple(e) for e in find_events(ROWS[labels], CLASSES, StateCalibration(**chosen))]


@given(sequences, st.integers(1, 4))
def test_the_papers_rule_read_literally(labels, length):
    for kind, old, new in (("L-H", {L}, {H, UP, DOWN}), ("H-ELM", {H}, {UP})):
        wanted = [
            i
            for i in range(length, len(labels) - length + 1)
            if set(labels[i - length : i]) <= old and set(labels[i : i + length]) <= new
        ]
        assert paper_transitions(labels, CLASSES, kind, length).tolist() == wanted


@given(instants, instants, st.integers(0, 5), st.integers(0, 5))
def test_window_counts_read_literally(true, predicted, left, right):
    tally = paper_tally(true, predicted, left, right)
    assert tally.right == sum(any(p - left <= t <= p + right for t in true) for p in predicted)
    assert tally.found == sum(any(t - left <= p <= t + right for p in predicted) for t in true)
    errors = match(true, predicted, left)
    assert len(errors) <= min(len(true), len(predicted)) and (np.abs(errors) <= left).all()


def test_three_flickers_score_three_by_the_paper_and_one_when_matched():
    true, predicted = np.array([50]), np.array([46, 49, 53])
    assert paper_tally(true, predicted, 5, 5).scores["precision"] == 1
    assert match(true, predicted, 5).tolist() == [-1]


def test_smoothing_looks_back_only():
    p = np.array([[0.9, 0.1], [0.9, 0.1], [0.2, 0.8], [0.2, 0.8]])
    assert smoothed_classes(p, 2).tolist() == [0, 0, 0, 1]


def test_events_by_hand():
    assert events([L, L, H, UP, UP, DOWN, UP, DOWN, DOWN, H, L]) == [
        *((2, "L-H"), (3, "ELM_start"), (4, "ELM_peak"), (5, "ELM_end")),
        *((6, "ELM_start"), (6, "ELM_peak"), (8, "ELM_end"), (10, "H-L")),
    ]


def test_a_flicker_shorter_than_the_length_is_no_transition():
    assert events([L] * 4 + [H, H, L] + [H] * 4, confinement=EventRule(length=3)) == [(7, "L-H")]


@pytest.mark.parametrize("smoothing", [1, 2, 3, 5])
def test_smoothing_delays_no_event(smoothing):
    rule = EventRule(smoothing=smoothing, length=3)
    labels = np.repeat([L, H, UP, DOWN, H, L], 10)
    assert events(labels, confinement=rule, elms=rule) == [
        *((10, "L-H"), (20, "ELM_start"), (29, "ELM_peak"), (39, "ELM_end"), (50, "H-L"))
    ]


@pytest.mark.parametrize(("rise", "fall"), [(1, 8), (2, 8), (8, 1), (8, 2)])
def test_an_edge_too_brief_to_count_still_places_the_peak(rise, fall):
    labels = np.repeat([H, UP, DOWN, H], [10, rise, fall, 10])
    assert events(labels, elms=EventRule(smoothing=3, length=3)) == [
        *((10, "ELM_start"), (9 + rise, "ELM_peak"), (9 + rise + fall, "ELM_end"))
    ]


def test_a_burst_in_l_mode_is_no_elm():
    labels = np.repeat([L, UP, DOWN, L], [20, 2, 2, 20])
    assert events(labels, confinement=EventRule(length=6)) == []


def test_a_gap_ends_an_elm_and_no_transition_crosses_it():
    assert events([L, L, GAP, H, H, GAP, L]) == []
    assert events([H, UP, DOWN, GAP, DOWN, H, UP, H]) == [
        *((1, "ELM_start"), (1, "ELM_peak"), (2, "ELM_end")),
        *((6, "ELM_start"), (6, "ELM_peak"), (6, "ELM_end")),
    ]
    assert [name for _, name in events([H, UP, GAP, UP, DOWN, H])].count("ELM_start") == 1


def test_dither_is_passed_through_on_the_way_between_modes():
    labels = [0, 2, 0, 2, 2, 1, 2, 1, 2, 0]
    found = find_events(np.eye(3)[labels], ("L", "H", None), StateCalibration())
    assert found == [(5, "L-H"), (9, "H-L")]
    assert paper_transitions(np.array(labels), ("L", "H", None), "L-H", 2).tolist() == [5]


@given(gappy, rules, rules, st.integers(1, 9))
def test_events_are_well_formed_and_the_same_in_any_chunks(labels, confinement, elms, chunk):
    whole = events(labels, confinement=confinement, elms=elms)
    for (then, first), (now, second) in pairwise(e for e in whole if "-" in e[1]):
        assert first != second or GAP in labels[int(then) : int(now)]
    names = [name for _, name in whole if "-" not in name]
    assert names == ["ELM_start", "ELM_peak", "ELM_end"] * (len(names) // 3)
    assert whole == sorted(whole, key=lambda event: event[0])
    tracker = EventTracker(CLASSES, StateCalibration(confinement=confinement, elms=elms), 0, 1)
    p = ROWS[labels]
    found = [e for at in range(0, len(p), chunk) for e in tracker.follow(p[at : at + chunk])]
    assert found + tracker.finish() == whole


def test_an_elm_is_reported_as_soon_as_it_has_lasted_whatever_the_rule_for_modes():
    slow = StateCalibration(
        confinement=EventRule(smoothing=24, length=48), elms=EventRule(length=2)
    )
    tracker = EventTracker(CLASSES, slow, 0, 1)
    assert tracker.follow(ROWS[[H] * 100 + [UP]]) == []
    assert tracker.follow(ROWS[[UP]]) == [(100, "ELM_start")]


@pytest.mark.parametrize("step", [5e-6, 50e-6, 1e-3])
@pytest.mark.parametrize(("late", "right"), [(2e-3, 1), (3e-3, 0)])
def test_a_tolerance_is_the_same_time_at_any_step(step, late, right):
    time = np.arange(round(0.02 / step)) * step + step / 2
    shot = ((time > 0.01).astype(int), ROWS[(time > 0.01 + late).astype(int)])
    tally, errors = matched([shot], CLASSES, "L-H", StateCalibration(), 2e-3, step)
    assert tally.right == right and errors.tolist() == pytest.approx([late] * right)


def test_the_rules_that_are_tried_are_times():
    def lengths(step):
        return sorted({rule.length for rule in candidate_rules("L-H", step)})

    assert lengths(50e-6) == [1, 3, 6, 12, 24, 48] and lengths(1e-3) == [1, 2, 3]
    truth = np.repeat([L, H], 2000)
    said = truth.copy()
    said[500:700] = H  # 1 ms
    chosen = choose_rules([(truth, ROWS[said])], recipe(rate="200 kHz"))
    assert chosen.confinement.length * 5e-6 == pytest.approx(1.2e-3)


def test_the_chosen_rule_is_the_quickest_that_ignores_flicker():
    truth = np.repeat([L, H], 200)
    said = truth.copy()
    said[50:52] = H
    rule = choose_rule([(truth, np.eye(4)[said])], CLASSES, "L-H")
    assert (rule.smoothing, rule.length) == pytest.approx((1, 3))
