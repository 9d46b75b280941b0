"""Settings for property tests, which try the same examples on every run and machine."""

from hypothesis import HealthCheck, settings, strategies
from hypothesis.internal.conjecture import providers

# Hypothesis would mix in the constants of whichever of our modules are loaded. Parsing them takes
# seconds, and the examples would then depend on which other tests were collected.
providers._get_local_constants = lambda: providers._local_constants


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def made_of(*pieces, least=0, most=12):
    """Texts of these pieces, which reach a parser's corners sooner than any characters would."""
    return strategies.lists(strategies.sampled_from(pieces), min_size=least, max_size=most).map(
        "".join
    )


def cut(whole, places):
    """As reads might deliver it."""
    ends = sorted(place % (len(whole) + 1) for place in places)
    return [whole[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)]


CUTS = strategies.lists(strategies.integers(0, 999), max_size=12)
