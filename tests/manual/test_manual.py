"""The code in the README and the guides compiles and runs, and their links lead somewhere.

A ```c block is a whole program. The ```sh blocks of a guide are one script, which runs first, in
the same directory. The README's are left out, since they start these tests.
"""

import os
import re
from pathlib import Path

from harness import SOURCE, Case, built

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").rglob("*.md"))]
PRIVATE = 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null || true; exec "$@"'


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text())


class Manual(Case):
    def run_privately(self, *command):
        if os.geteuid():
            self.skipTest("needs root")
        env = {
            **os.environ,
            "PKG_CONFIG_PATH": str(built("meson-uninstalled")),
            "LD_LIBRARY_PATH": str(built("lib")),
            "PYTHONPATH": str(SOURCE / "examples/python"),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        self.call("unshare", "--mount", "sh", "-c", PRIVATE, "sh", *command, env=env)

    def c(self, sources):
        for source in sources:
            Path("program.c").write_text(source)
            flags = "-Wall -Werror -pthread $(pkg-config --cflags --libs pmutrace)"
            self.run_privately("sh", "-c", f"cc -o program program.c {flags} && ./program")

    def sh(self, sources):
        self.run_privately("bash", "-euc", "".join(sources))

    def python(self, sources):
        self.run_privately("/usr/bin/python3", "-c", "".join(sources))

    def test_links_lead_somewhere(self):
        links = [
            (page, target)
            for page in PAGES
            for target in re.findall(r"\]\((?!\w+:|#)([^)#]+)", page.read_text())
        ]
        self.assertTrue(links)
        self.assertEqual([link for link in links if not (link[0].parent / link[1]).exists()], [])

    def test_links_name_headings_that_exist(self):
        def anchors(page):
            headings = re.findall(r"(?m)^#+ (.*)", page.read_text().lower())
            return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]

        links = [
            (page.parent / target if target else page, anchor)
            for page in PAGES
            for target, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#([^)]+)", page.read_text())
        ]
        self.assertTrue(links)
        self.assertEqual([link for link in links if link[1] not in anchors(link[0])], [])

    def test_every_name_that_is_mentioned_exists(self):
        headers = "".join(path.read_text() for path in SOURCE.glob("include/pmutrace/*.h"))
        known = set(re.findall(r"\w+", headers))
        named = {
            (page.name, name)
            for page in PAGES
            for name in re.findall(r"\bpmutrace_\w*[a-z]\b", page.read_text())
            # That guide's other names are Prometheus's series.
            if page.name != "agent.md" or f"{name}(" in page.read_text()
        }
        self.assertTrue(named)
        self.assertEqual({pair for pair in named if pair[1] not in known}, set())


def add_test(page):
    languages = ("c",) if page.name == "README.md" else ("sh", "c", "python")
    found = {language: blocks(page, language) for language in languages if blocks(page, language)}

    def test(self):
        for language, sources in found.items():
            getattr(self, language)(sources)

    if found:
        setattr(Manual, re.sub(r"\W", "_", f"test_code_in_{page.relative_to(SOURCE)}"), test)


for each in PAGES:
    add_test(each)
