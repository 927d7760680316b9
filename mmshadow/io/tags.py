"""Text files that give each image a tag."""

import re
from pathlib import Path

from mmshadow.errors import InputError
from mmshadow.io.files import IMAGE_SUFFIXES, read_lines

LINE = re.compile(r'"?(?P<name>[^"]+?)"?[\s,;]+(?:"(?P<quoted>[^"]+)"|(?P<tag>[^\s,;"]+))[\s,;]*')


def read_tags(path: Path) -> dict[str, str]:
    """`name tag` lines, with each name's image suffix taken off. Other lines are passed over."""
    tags: dict[str, str] = {}
    for row in filter(None, map(LINE.fullmatch, read_lines(path))):
        name, tag = row["name"].strip(), (row["tag"] or row["quoted"]).strip()
        if (suffix := Path(name).suffix).lower() in IMAGE_SUFFIXES:
            name = name.removesuffix(suffix)
        if tags.setdefault(name, tag) != tag:
            raise InputError(f"{path}: gives {name} two tags, {tags[name]} and {tag}")
    return tags
