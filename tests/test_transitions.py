from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from making import CLASSES
from shotflow.deploy.calibration import Calibration, EventRule
from shotflow.state.events import EventTracker, find_events
from shotflow.state.transitions import (
    choose_rule,
    match,
    paper_tally,
    paper_transitions,
    smoothed_classes,
)

L, H, UP, DOWN = range(4)
stretches = st.lists(st.tuples(st.integers(0, 3), st.integers(1, 6)), min_size=1, max_size=25)
sequences = stretches.map(lambda parts: np.repeat(*np.array(parts).T))
instants = st.sets(st.integers(0, 60), max_size=12).map(lambda found: np.array(sorted(found), int))


def events(labels, **rules):
    return [tuple(e) for e in find_events(np.eye(4)[labels], CLASSES, Calibration(**rules))]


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


@given(sequences, st.integers(1, 4), st.integers(1, 4), st.integers(1, 9))
def test_events_are_well_formed_and_the_same_in_any_chunks(labels, smoothing, length, chunk):
    rule = EventRule(smoothing=smoothing, length=length)
    whole = events(labels, confinement=rule, elms=rule)
    edges = [name for _, name in whole if "-" in name]
    assert all(a != b for a, b in pairwise(edges))
    elms = [name for _, name in whole if "-" not in name]
    assert elms == ["ELM_start", "ELM_peak", "ELM_end"] * (len(elms) // 3)
    tracker = EventTracker(CLASSES, Calibration(confinement=rule, elms=rule), 0, 1)
    p = np.eye(4, dtype=np.float32)[labels]
    found = [e for at in range(0, len(p), chunk) for e in tracker.follow(p[at : at + chunk])]
    assert sorted(found + tracker.finish()) == sorted(whole)


def test_the_chosen_rule_is_the_quickest_that_ignores_flicker():
    truth = np.repeat([L, H], 200)
    said = truth.copy()
    said[50:52] = H
    rule = choose_rule([(truth, np.eye(4)[said])], CLASSES, "L-H")
    assert (rule.smoothing, rule.length) == pytest.approx((1, 3))
