import json

import pinned
import pytest


@pytest.mark.parametrize("rule", pinned.RULES)
def test_seeded_outcomes_are_as_pinned(rule):
    expected = json.loads(pinned.FILE.read_text())[rule]
    assert pinned.outcomes(rule) == {case: pytest.approx(values, abs=1e-5) for case, values in expected.items()}
