"""The models that come with the package. README.md beside this file is their model card."""

import os
from pathlib import Path

PARSER = Path(__file__).with_name("parser.safetensors")
MODEL = Path(__file__).with_name("model")


def parser_file(source: str | os.PathLike[str] | None) -> Path:
    """The file in a parser's run folder, or that file itself; by default the bundled one."""
    path = PARSER if source in (None, "bundled") else Path(source).expanduser()
    return path / PARSER.name if path.is_dir() else path
