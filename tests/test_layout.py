"""What keeps the repository easy to find one's way in. import-linter holds the layers."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
FILES = [
    file
    for folder in ("plumewatch", "tests", "benchmarks", "docs")
    for file in (ROOT / folder).rglob("*")
    if file.is_file() and "__pycache__" not in file.parts
]
PAGES = [*ROOT.glob("*.md"), *(file for file in FILES if file.suffix == ".md")]


def test_no_folder_has_over_twenty_files():
    assert [folder for folder, count in Counter(file.parent for file in FILES).items() if count > 20] == []


def test_no_template_has_a_line_of_over_160_characters():
    templates = [file for file in FILES if file.suffix == ".html"]
    assert [file for file in templates if max(map(len, file.read_text().splitlines())) > 160] == []


def test_every_link_in_the_docs_leads_to_a_file_and_a_heading():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = [
        f"{page.name}: {name}#{anchor}"
        for page in PAGES
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
        if not (target := page.parent / name if name else page).exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []
