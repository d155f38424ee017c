"""The docs' code comes from files that are compiled or run, and their links lead somewhere."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")]
SUFFIXES = {"c": [".c", ".h"], "cpp": [".cpp"], "cuda": [".cu"], "cmake": [".txt"],
            "python": [".py"]}
NOT_CODE = ["sh", "text", "json", "csv"]


def squeezed(text):
    return " ".join(text.split())


def sources(language):
    return [squeezed(path.read_text()) for folder in ["examples", "tests", "bench"]
            for path in (ROOT / folder).rglob("*") if path.suffix in SUFFIXES[language]]


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", page.read_text())}


class Docs(unittest.TestCase):
    def assert_quoted(self, code, language, place):
        """A line of three dots stands for what is left out."""
        pieces = [squeezed(piece) for piece in re.split(r"(?m)^ *\.\.\.$", code)]
        with self.subTest(place=place.name):
            self.assertTrue(any(all(piece in source for piece in pieces)
                                for source in sources(language)), f"no file has:\n{code}")

    def test_the_code_on_each_page_is_in_a_source_file(self):
        for page in PAGES:
            for language, code in re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```$", page.read_text()):
                if language not in NOT_CODE:
                    self.assertIn(language, SUFFIXES, page)
                    self.assert_quoted(code, language, page)

    def test_so_is_the_code_in_the_headers_comments(self):
        for header in ROOT.glob("include/gears/*"):
            for block in re.findall(r"(?m)(?:^ \*     .*\n)+", header.read_text()):
                language = "cuda" if header.suffix == ".cuh" else "c"
                self.assert_quoted(re.sub(r"(?m)^ \*", "", block), language, header)

    def test_each_link_leads_to_a_file_and_a_heading(self):
        for page in PAGES:
            prose = re.sub(r"(?s)```.*?```", "", page.read_text())
            for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
                target = page.parent / name if name else page
                with self.subTest(page=page.name, link=f"{name}#{anchor}"):
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))


if __name__ == "__main__":
    unittest.main()
