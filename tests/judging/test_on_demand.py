import gc
import re

import apps.judging.grading  # noqa: F401  (it loads every check)
from apps.judging.text.on_demand import OnDemand, on_demand


def test_it_acts_as_the_compiled_pattern():
    pattern = on_demand("a(b)", re.IGNORECASE)
    assert pattern.findall("AB ab") == ["B", "b"] and pattern.sub("", "xAB") == "x"


def test_every_pattern_compiles():
    gc.unfreeze()  # importing the Anthropic client freezes them, which hides them from the next line
    patterns = [found for found in gc.get_objects() if type(found) is OnDemand]
    assert patterns and all(pattern.search for pattern in patterns)
