"""The command line. Command files import the library lazily, so that `--help` answers at once."""

import io
import re
import sys
from typing import Annotated, Any
lazy from importlib.metadata import version

import typer
from typer.core import TyperGroup

from surearm.cli import analyze, experiments, paper, plan, run, simulations, time
from surearm.cli.once import OnceCommand
from surearm.cli.options import with_groups
from surearm.display import printable
from surearm.errors import SurearmError
from surearm.storage.location import describe


def _without_passwords(message: str) -> str:
    """A URL given in the wrong place is quoted back as if it were a file, a key or a stray argument."""
    return re.sub(r"postgres\S*", lambda url: describe(url[0]), message, flags=re.IGNORECASE)


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (SurearmError, OSError, EOFError) as error:  # Typer would take the last for Ctrl-D at a prompt
            text = _without_passwords(f"a file ended too early: {error}" if isinstance(error, EOFError) else str(error))
            print("Error:", "\n".join(map(printable, text.split("\n"))), file=sys.stderr)
            raise typer.Exit(2) from None
        except Exception as error:
            if isinstance(message := getattr(error, "message", None), str):  # a usage error, which Typer prints
                vars(error)["message"] = _without_passwords(message)
            raise


app = typer.Typer(
    cls=_Commands,
    help="Spend a budget of observations on many candidates, and end with one that is shown to beat a target.",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    add_completion=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    analyze.analyze,
    plan.plan,
    simulations.simulate,
    simulations.replay,
    simulations.compare,
    experiments.init,
    experiments.ask,
    experiments.assign,
    experiments.tell,
    experiments.advance,
    experiments.finish,
    experiments.retract,
    experiments.add,
    experiments.drop,
    run.run,
    time.time,
    experiments.status,
    experiments.report,
    experiments.export,
    paper.bounds,
    paper.reproduce,
):
    app.command(cls=OnceCommand)(with_groups(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        print("surearm", version("surearm"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the terminal's encoding may lack an arm's letters
    app()
