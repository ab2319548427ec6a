"""What each known tool writes. A field is named by its dotted path, and most are given as patterns."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

type Record = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Layout:
    """
    marks: keys that every such file has near its start.
    records: the list of results; "" for the documents themselves.
    names: the fields that name what was measured. Those that never differ are left out.
    between: what divides a name into parts, of which one may be the arm and the rest the item.
    values: the field of values: the first of these that a file has. A value may be a list of runs, in order.
    items: for grades, the fields that name a test case: the first of these that a record has. Timings have none.
    unit, unit_field: of the values.
    summary: for a field of means, those of their standard deviation and count.
    words: the numbers that grades stand for.
    failure: a field, and the test of whether it reports a failure.
    forked: each process settles at a speed of its own, so that one alone says little.
    one_of, first_of: a field that tells different measures apart. Several are refused, or the first is read.
    tidy: brings a document's records into this shape.
    """

    tool: str
    marks: tuple[str, ...]
    records: str = ""
    names: str
    between: str = "(?!)"
    values: tuple[str, ...]
    items: tuple[str, ...] = ()
    unit: str | None = None
    unit_field: str = ""
    summary: Mapping[str, tuple[str, str]] = frozendict()
    words: Mapping[str, float] = frozendict()
    failure: tuple[str, Callable[[Any], bool]] = ("", bool)
    forked: bool = False
    one_of: str = ""
    first_of: str = ""
    tidy: Callable[[list[Record]], Iterator[Record]] = iter


def _runs_of_commands(records: list[Record]) -> Iterator[Record]:
    seen: Counter[str] = Counter()
    for record in records:
        seen[command := record["command"]] += 1
        record["command"] = command if seen[command] == 1 else f"{command} ({seen[command]})"
        lists = {name: cells for name, cells in record.items() if isinstance(cells, list)}
        for run in zip(*lists.values(), strict=True):
            yield record | dict(zip(lists, run, strict=True))
            record = {name: cell for name, cell in record.items() if not isinstance(cell, float)}  # a summary is one


def _repetitions(records: list[Record]) -> Iterator[Record]:
    """Or their means, in a file of aggregates only."""
    repetitions = [record for record in records if "aggregate_name" not in record]
    for record in repetitions or [record for record in records if record["aggregate_name"] == "mean"]:
        problem = record.get("error_occurred") or record.get("skipped")
        yield record | {"name": record.get("run_name", record["name"]), "error_occurred": problem}


def _forks(records: list[Record]) -> Iterator[Record]:
    for record in records:
        sampled = [
            [sum(time * count for time, count in counts) / sum(count for _, count in counts) for counts in fork]
            for fork in record.pop("primaryMetric.rawDataHistogram", ())
        ]
        forks = record.get("primaryMetric.rawData") or sampled or [record["primaryMetric.score"]]
        yield from (record | {"primaryMetric.rawData": runs, "fork": fork} for fork, runs in enumerate(forks))


def _listed_metrics(records: list[Record]) -> Iterator[Record]:
    for record in records:
        yield record | {f"metrics.{name}": record.get(name) for name in record.get("metrics", ())}


HYPERFINE = Layout(
    tool="hyperfine",
    marks=("results", "command", "times"),
    records="results",
    names="command",
    values=("times",),
    unit="s",
    failure=("exit_codes", lambda code: code != 0),
    tidy=_runs_of_commands,
)
PYTEST_BENCHMARK = Layout(
    tool="pytest-benchmark",
    marks=("benchmarks", "fullname", "stats"),
    records="benchmarks",
    names="fullname",
    between=r"::|\[|\]$|-",
    values=("stats.data", "stats.mean"),
    summary={"stats.mean": ("stats.stddev", "stats.rounds")},
    unit="s",
)
GOOGLE_BENCHMARK = Layout(
    tool="Google Benchmark",
    marks=("benchmarks", "real_time", "time_unit"),
    records="benchmarks",
    names="name",
    between="[/<>]",
    values=("real_time",),
    unit_field="time_unit",
    failure=("error_occurred", bool),
    tidy=_repetitions,
)
JMH = Layout(
    tool="JMH",
    marks=("benchmark", "primaryMetric"),
    names=r"benchmark|threads|params\..+",
    between=r"[ =]|\.(?!\d)",
    values=("primaryMetric.rawData",),
    unit_field="primaryMetric.scoreUnit",
    forked=True,
    one_of="mode",
    tidy=_forks,
)
GO = Layout(
    tool="go test -bench",
    marks=(),
    names="name|pkg",
    between=r"[/= ]|-(?=\d+(?: |$))",
    values=("ns/op",),
    unit="ns",
    failure=("failed", bool),
)
INSPECT = Layout(
    tool="Inspect AI",
    marks=("eval", "model", "samples"),
    records="samples",
    names=r"eval\.(model|solver|(task_args|solver_args|model_generate_config)\..+)",
    values=(r"scores\.[^.]+\.value(\..+)?",),
    items=(r"eval\.task|id",),
    words={"C": 1, "P": 0.5, "I": 0, "N": 0},
)
PROMPTFOO = Layout(
    tool="promptfoo",
    marks=("results", "prompt", "label", "score"),
    records="results.results",
    names=r"prompt\.label|provider\.(id|label)",
    values=("score",),
    items=(r"testCase\.description|(testCase\.)?vars\.(?!__).+", "testIdx"),  # which counts a repeat as a new case
    failure=("failureReason", lambda reason: reason == 2),
)
LM_EVAL = Layout(
    tool="lm-evaluation-harness",
    marks=("doc_id", "filtered_resps"),
    names="arm|folder",
    values=(r"metrics\..+", "acc|exact_match"),
    items=("doc_id|doc_hash",),
    first_of="filter",
    tidy=_listed_metrics,
)
JSON_LAYOUTS = (HYPERFINE, PYTEST_BENCHMARK, GOOGLE_BENCHMARK, JMH, INSPECT, PROMPTFOO, LM_EVAL)
