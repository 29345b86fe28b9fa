"""The word list that is used when none is given."""

import re
from functools import cache
from itertools import islice

from hwr.text.lexicon import Lexicon
from hwr.text.units import Units

SIZE = 50_000
FREQUENCY_POWER = 0.5  # people write down names, lists and terms, so rare words are likelier than in print


@cache
def common_words(units: Units) -> Lexicon | None:
    """The commonest English words in wordfreq that the units spell, weighted by frequency; None if there are none."""
    from wordfreq import get_frequency_list

    word = re.compile("[a-z]+('[a-z]+)?")
    known = set(units.symbols)
    pairs = (
        (entry, 10 ** (-centibels / 100 * FREQUENCY_POWER))
        for centibels, entries in enumerate(get_frequency_list("en"))
        for entry in entries
        if word.fullmatch(entry) and known.issuperset(entry)
    )
    weights = dict(islice(pairs, SIZE))
    return Lexicon.load(weights) if weights else None
