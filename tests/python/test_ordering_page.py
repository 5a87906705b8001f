"""docs/ordering.md and the conformance suite must name the same rules."""

import re

from cli.paths import ROOT


def test_every_rule_has_a_case_and_every_ordering_case_a_rule():
    def cases_in(*names):
        sources = "".join((ROOT / "tests/conformance" / name).read_text() for name in names)
        return {".".join(case) for case in re.findall(r"^TEST(?:_F)?\((\w+), (\w+)\)", sources, re.MULTILINE)}

    cited = set(re.findall(r"`([A-Z]\w+\.[A-Z]\w+)`", (ROOT / "docs/ordering.md").read_text()))
    assert cases_in("ordering.cu", "graphs.cu") <= cited <= cases_in("ordering.cu", "graphs.cu", "errors.cu")
