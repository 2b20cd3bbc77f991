"""docs/api.md is the promise. These tests hold the code to it, and it to the code."""

import dataclasses
import inspect
import re

import pytest

import crowdweave as cw
from crowdweave.compat import crowdkit
from crowdweave.core.receipt import Receipt
from crowdweave.pipeline.simulation import Simulation
from tests.support import ROOT

PAGE = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
MADE_BY_US_ALONE = cw.Labels, cw.Result, cw.Board, cw.Audit


def spelled(name, value):
    """As the page has it: with the arguments and their defaults, if it can be called."""
    if not (inspect.isfunction(value) or inspect.isclass(value)):
        return name
    given = inspect.signature(value).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in given if one.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def members(owner):
    """Without those that another library's base class brings."""
    ours = [base for base in reversed(owner.__mro__) if base.__module__.startswith("crowdweave")]
    found = {name: value for base in ours for name, value in vars(base).items()}
    if dataclasses.is_dataclass(owner):
        found |= {field.name: None for field in dataclasses.fields(owner)}
    return {spelled(name, value) for name, value in found.items() if not re.match(r"_|set_\w+_request", name)}


def in_the_code():
    named = {name: getattr(cw, name) for name in cw.__all__ if not name.endswith(("Error", "Warning"))}
    calls = {spelled(name, value) for name, value in named.items() if value not in MADE_BY_US_ALONE}
    owned = {
        owner.__name__: members(owner)
        for owner in (cw.Result, cw.Board, cw.Audit, cw.History, Receipt, Simulation)
    }
    owned[""] = members(cw.CrowdRegressor)
    owned["CrowdClassifier"] = members(cw.CrowdClassifier) - owned[""]
    owned["Labels"] = members(cw.Labels) - {field.name for field in dataclasses.fields(cw.Labels)}
    owned["History"] |= set(vars(cw.History("workers.db")))
    return calls | {f"{owner}.{member}" for owner, own in owned.items() for member in own}


def on_the_page():
    first_cells = "".join(re.findall(r"^\| (`.*?) \|", PAGE, re.MULTILINE))
    return {*re.findall(r"`(.*?)`", first_cells), *re.findall(r"`(Simulation\.\w+)`", PAGE)}


def test_the_page_lists_exactly_the_public_interface(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert on_the_page() == in_the_code()


def test_errors_and_warnings_are_of_the_promised_types():
    assert issubclass(cw.CrowdweaveError, ValueError)
    assert issubclass(cw.CrowdweaveWarning, UserWarning)


def test_type_checkers_see_every_public_name():
    assert sorted(re.findall(r"import (\w+) as \1$", inspect.getsource(cw), re.MULTILINE)) == dir(cw)


def test_the_stand_ins_for_crowd_kit_stay():
    promised = {"DawidSkene", "GLAD", "GoldMajorityVote", "MACE", "MajorityVote", "OneCoinDawidSkene", "Wawa"}
    promised |= {"BradleyTerry", "NoisyBradleyTerry", "ROVER", "BinaryRelevance"}
    promised |= {"accuracy_on_aggregates", "alpha_krippendorff", "consistency", "uncertainty"}
    assert set(crowdkit.__all__) == promised


@pytest.mark.parametrize("name", ["DawidSkene", "GLAD", "MACE"])
def test_settings_do_not_pass_for_the_crowd_kit_class_of_their_name(name):
    assert not hasattr(getattr(cw, name)(), "fit")
