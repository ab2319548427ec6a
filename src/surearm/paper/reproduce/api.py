"""`reproduce`: simulate, draw, and write. The folder is tried first, and gets its files once all are complete."""

import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from pathlib import Path

from surearm import checks
from surearm.errors import InputError
from surearm.paper.reproduce import studies
from surearm.paper.reproduce.bench import Bench, as_csv
from surearm.paper.reproduce.figures import LAYOUTS, as_png, draw
from surearm.paper.reproduce.grids import FULL, Effort
from surearm.paper.reproduce.result import Reproduction, claims
from surearm.progress import progress

_TABLE = "paper-numbers.csv"
FILES = (*(f"{name}.{kind}" for name in LAYOUTS for kind in ("png", "csv")), _TABLE)
_PICTURE_WORK = 1_000_000  # a picture takes about as long as this many repetitions of one arm


def reproduce(
    folder: str | Path,
    effort: Effort = FULL,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Reproduction:
    """Write the paper's figures, their numbers, and the table of its stated numbers beside ours."""
    folder, seed = Path(folder).expanduser(), checks.whole("seed", seed, 0, 2**63 - 1)
    with _staging(folder):
        for path in filter(Path.is_dir, (folder / name for name in FILES)):
            raise InputError(f"cannot write the file {str(path)!r}: a folder has that name")
    picture_work = _PICTURE_WORK / effort.reps
    with progress("Reproducing", studies.work(effort) + len(LAYOUTS) * picture_work) as advance:
        bench = Bench(effort, seed, workers, executor, advance)
        found = {"sweeps": studies.sweeps(bench), "trajectories": studies.trajectories(bench)}
        found["thresholds"], found["curves"] = studies.scaling(bench)
        stated = claims(found["trajectories"], found["thresholds"])
        files = {_TABLE: as_csv([claim.record() for claim in stated])}
        for name, layout in LAYOUTS.items():
            rows = layout.select(found[layout.study])
            files |= {f"{name}.png": as_png(draw(layout, rows)), f"{name}.csv": as_csv(rows)}
            advance(picture_work)
    write_all(folder, files)
    return Reproduction(folder, FILES, effort.reps, seed, stated)


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder inside `folder`. Folders made on the way are removed again if they end up empty."""
    made: list[Path] = []
    try:
        made = [path for path in (folder, *folder.parents) if not path.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".surearm-", dir=folder) as scratch:
            yield Path(scratch)
    except OSError as error:
        reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror or error
        raise InputError(f"cannot write to the folder {str(folder)!r}: {reason}") from None
    finally:
        for path in made:
            with suppress(OSError):
                path.rmdir()


def write_all(folder: Path, files: Mapping[str, bytes]) -> None:
    with _staging(folder) as scratch:
        for name, content in files.items():
            (scratch / name).write_bytes(content)
        for name in files:
            (scratch / name).replace(folder / name)
