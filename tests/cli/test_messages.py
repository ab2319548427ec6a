import ast
import re
from pathlib import Path

from cli.conftest import COMMANDS

import surearm


def test_no_text_suggests_an_option_that_does_not_exist():
    options = {name for command in COMMANDS.commands.values() for option in command.params for name in option.opts}
    for path in Path(surearm.__file__).parent.rglob("*.py"):
        texts = [node.value for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Constant)]
        named = {name for text in texts for name in re.findall(r"(?<![^ ])--[a-z][a-z-]+", str(text))}
        assert named <= options | {"--help", "--version"}, path
