"""The files are what Inspect AI and promptfoo wrote for their mock models, cut to a few fields."""

from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
TOOLS = {
    "inspect_logs/*.json": (
        "--arm eval.task_args.prompt --item id --value scores.includes.value",
        {"plain": 4, "steps": 4},
    ),
    "promptfoo_results.json": (
        "--arm prompt.label --item testCase.description --value score --where failureReason!=2",
        {"plain": 4, "polite": 3},
    ),
}


@pytest.mark.parametrize("files", TOOLS)
def test_epochs_count_once_and_errors_not_at_all(surearm, files):
    options, counts = TOOLS[files]
    surearm.write(*(path.read_text() for path in EXAMPLES.glob(files)), name="logs.json")
    design = "--control plain --items q0,q1,q2,q3 --budget 8 --rounds 1 --false-rate none"
    surearm(f"init exp.db {design} --arms", ",".join(counts))
    surearm(f"tell exp.db logs.json {options}")
    for result in (surearm.json("status exp.db"), surearm.json(f"analyze logs.json --control plain {options}")):
        assert (result["counts"], result["means"]) == (counts, dict(zip(counts, (0.5, 1), strict=True)))
