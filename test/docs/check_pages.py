#!/usr/bin/env python3
"""check_pages.py ROOT UNDERSTUDY: checks that all that the README and docs/ name exists.

That is the targets of links, paths in the repository, and the options of `understudy run`. Every
page must be reachable from the README, and every command must be where run_page.py sees it.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import markdown


def local_links(page: Path) -> Iterator[tuple[Path, str]]:
    for link in markdown.links(page):
        path, _, anchor = link.partition("#")
        if "://" not in link:
            yield (page.parent / path).resolve() if path else page, anchor


def dead_links(page: Path) -> Iterator[str]:
    for target, anchor in local_links(page):
        if not target.exists() or (anchor and anchor not in markdown.anchors(target)):
            yield f"a dead link to {target}#{anchor}".rstrip("#")


def unknown_names(page: Path, root: Path, help_text: str) -> Iterator[str]:
    code = re.findall(r"`([^`]+)`", markdown.prose(page))
    code += [command for block in markdown.blocks(page) if block.has_commands
             for command, _ in block.commands()]
    folders = "|".join(path.name for path in root.iterdir()
                       if path.is_dir() and not path.name.startswith((".", "build")))
    for text in code:
        for path in re.findall(rf"(?<![\w/.-])(?:{folders})/[\w/.*-]*", text):
            if not list(root.glob(path.rstrip("/."))):
                yield f"there is no {path}"
        for options in re.findall(r"understudy run (.*?) -- ", text):
            for option in re.findall(r"(?<!\S)--[\w-]+", options):
                if not re.search(rf"^  {option}( |$)", help_text, re.MULTILINE):
                    yield f"understudy run has no {option}"


def unseen_commands(page: Path) -> Iterator[str]:
    command = r"(\$ |understudy [a-z]|(cmake|ninja|icpx|cc) )"
    if re.search(rf"\n\n    {command}", markdown.prose(page)):
        yield "commands that are indented, and not in an `sh` or `console` block"
    for block in markdown.blocks(page):
        if not block.has_commands and re.match(command, block.text):
            yield f"the commands at {block.place} are not marked `sh` or `console`"


def reachable(start: Path) -> set[Path]:
    seen, waiting = {start}, [start]
    while waiting:
        targets = {target for target, _ in local_links(waiting.pop()) if target.suffix == ".md"}
        waiting += [target for target in targets - seen if target.exists()]
        seen |= targets
    return seen


def main() -> int:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    root = Path(sys.argv[1]).resolve()
    help_text = subprocess.check_output([sys.argv[2], "--help"], text=True)
    pages = [root / "README.md", *sorted(root.glob("docs/**/*.md"))]
    linked = reachable(pages[0])
    faults = [f"{page}: no link leads here" for page in pages if page not in linked]
    for page in pages:
        found = *dead_links(page), *unknown_names(page, root, help_text), *unseen_commands(page)
        faults += [f"{page}: {fault}" for fault in found]
    print(*faults, f"{len(pages)} pages, {len(faults)} faults", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
