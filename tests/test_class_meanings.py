import pytest

from shotflow import ShotflowError
from shotflow.config.base import check
from shotflow.config.labels import Labels

NAMES = {
    "L": "L l L-mode Lmode L_Mode low_confinement",
    "H": "H h H-mode Hmode HMode ELM_free_H ELMy_H ELMyH ELM-free ELMfreeH H_ELMy QH-mode "
    "type_I_ELMy_H ELMy_H-mode inter-ELM",
    "ELM": "ELM elm ELMs ELM_type_I ELM3 ELM_crash type_III_ELM",
    "ELM_leading": "ELM_leading elm-rise",
    "ELM_trailing": "ELM_trailing ELM-trailing-edge",
    None: "no_ELM noELM non-ELMy ELM_none dither not_H L-H LH I-mode limiter helium ELM_precursor",
}


@pytest.mark.parametrize("meaning", NAMES)
def test_usual_names_are_understood(meaning):
    names = NAMES[meaning].split()
    labels = Labels(codes=names)
    assert {name: labels.meaning_of(name) for name in names} == dict.fromkeys(names, meaning)


def test_the_config_overrides_a_name():
    meanings = {"ohmic": "L", "QCE": "H", "burst": "ELM", "ELM_like": None}
    labels = Labels(codes=[*meanings, "H"], meanings=meanings)
    found = dict(zip(labels.classes, labels.class_meanings, strict=True))
    assert found == meanings | {"H": "H"}
    assert Labels.model_validate_json(labels.model_dump_json()) == labels


def test_a_meaning_for_no_class_is_refused():
    with pytest.raises(ShotflowError, match=r"no class 'QEC'.*QCE"):
        check(Labels, {"codes": ["L", "QCE"], "meanings": {"QEC": "H"}})
