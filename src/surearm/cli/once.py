"""An option that takes one value may be given once."""

from typing import Any

from typer.core import TyperCommand


class OnceCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            if not option.multiple and given.count(option) > 1:
                ctx.fail(f"Option '{max(option.opts, key=len)}' is given twice. Give it once.")
        return super().parse_args(ctx, args)
