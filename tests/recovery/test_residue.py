"""The rule that assigns a class, over every combination of facts."""

import itertools
from typing import get_args

from heeler.recovery.residue import Facts, LocatorFinding, ResidueClass, Standing, classify

EVERY = [
    Facts(*facts)
    for facts in itertools.product(
        [None, *get_args(Standing)],
        [None, "alive", "gone"],
        get_args(LocatorFinding),
        [False, True],
        [False, True],
    )
]
CLEANABLE = [facts for facts in EVERY if (kind := classify(facts)) and kind.may_be_cleaned]


def test_every_class_can_be_reached():
    assert set(map(classify, EVERY)) == {None, *ResidueClass}


def test_only_the_journal_lets_anything_be_cleaned_and_no_locator_may_contradict_it():
    assert all(facts.journal and facts.locator in ("absent", "agrees") for facts in CLEANABLE)


def test_a_live_run_is_cleaned_only_if_tmux_answers_and_its_owner_has_gone():
    live = {(facts.owner, facts.tmux_answers) for facts in CLEANABLE if facts.journal == "live"}
    assert live == {("gone", True)}


def test_lost_wins_over_orphaned():
    assert classify(Facts("lost", owner="gone")) is ResidueClass.LOST
