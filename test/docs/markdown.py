"""The parts of a Markdown page that the tests of the docs look at."""

import re
from dataclasses import dataclass
from pathlib import Path

FENCE = re.compile(r"^```(\w*) *(.*)\n((?:.*\n)*?)```$", re.MULTILINE)
NOT_RUN = "not run: "


@dataclass(frozen=True)
class Block:
    """A fenced block. `note` is what follows the language on its first line."""

    place: str
    language: str
    note: str
    text: str

    @property
    def has_commands(self) -> bool:
        return self.language in ("sh", "console")

    @property
    def is_run(self) -> bool:
        return self.has_commands and not self.note.startswith(NOT_RUN)

    def commands(self) -> list[tuple[str, str | None]]:
        """Each command, with the output that is shown for it. An `sh` block is one command."""
        if self.language == "sh":
            return [(self.text, None)]
        parts = re.split(r"^\$ ((?:.*\\\n)*.*\n)", self.text, flags=re.MULTILINE)
        return list(zip(parts[1::2], parts[2::2]))


def blocks(page: Path) -> list[Block]:
    text = page.read_text()
    return [
        Block(f"{page}:{text.count(chr(10), 0, fence.start()) + 1}", fence[1], fence[2], fence[3])
        for fence in FENCE.finditer(text)
    ]


def prose(page: Path) -> str:
    return FENCE.sub("", page.read_text())


def links(page: Path) -> list[str]:
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))


def anchors(page: Path) -> set[str]:
    """As GitHub derives them from the headings."""
    headings = re.findall(r"^#+ (.*)", re.sub(r"\]\([^)]*\)", "", prose(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
