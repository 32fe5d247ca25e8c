"""What a static link with --gc-sections takes from the archive."""

import re
from pathlib import Path

from harness import SOURCE, Case, built

COUNTS = """
#include <pmutrace/pmutrace.h>
#include <stdio.h>

static volatile char memory[100 << 16];

int main(void)
{
	struct pmutrace_events *events;
	struct pmutrace_counters *counters;
	struct pmutrace_count count;
	size_t rows;

	if (pmutrace_events_resolve(NULL, "page-faults", NULL, &events, NULL))
		return 1;
	if (pmutrace_counters_open(events, NULL, &counters, NULL))
		return 1;
	if (pmutrace_counters_start(counters, NULL))
		return 1;
	for (size_t i = 0; i < sizeof(memory); i += 1 << 16)
		memory[i] = 1;
	if (pmutrace_counters_read(counters, &count, sizeof(count), 1, &rows, NULL))
		return 1;
	printf("%.0f", (double)count.value);
	pmutrace_counters_free(counters);
	pmutrace_events_free(events);
	return 0;
}
"""
# The folders of lib/ that a program may hold for resolving names and counting. A name may be
# that of a probe, whose function is found among a file's symbols.
FOR_COUNTING = {"attach", "base", "bpf", "catalog", "counter", "event", "probe", "symbol", "sys"}
# One function of each dependency that serves only traces, reports and exports.
OF_OTHERS = {"tep_parse_event", "ZSTD_compressCCtx"}


class Static(Case):
    def link(self, *flags):
        """Returns the program's functions, and the folders of lib/ that they came from."""
        Path("counts.c").write_text(COUNTS)
        described = built("meson-private/pmutrace.pc")
        libraries = self.call("pkg-config", "--static", "--libs", described).stdout.split()
        ours = [f"-I{SOURCE}/include", f"-L{built('lib')}"]
        self.call("cc", "-static", "counts.c", *ours, *libraries, *flags)
        listed = self.call("nm", "--defined-only", "a.out").stdout
        functions = re.findall(r"(?m)^(\w+) [tT] (\S+)$", listed)
        addresses = "\n".join(address for address, _ in functions)
        places = self.call("addr2line", "-e", "a.out", input=addresses).stdout
        folders = set(re.findall(r"(?m)/lib/(\w+)/[\w/]+\.c:", places))
        return {name for _, name in functions}, folders

    def test_a_program_that_counts_holds_only_the_code_for_counting(self):
        functions, folders = self.link("-Wl,--gc-sections")
        self.assertIn("counter", folders)
        self.assertEqual(folders - FOR_COUNTING, set())
        self.assertEqual(functions & OF_OTHERS, set())
        self.assertGreaterEqual(int(self.call("./a.out").stdout), 1)

    def test_without_the_flag_the_rest_is_seen(self):
        functions, folders = self.link()
        self.assertLessEqual({"tracedat", "tracer", "render", "export"}, folders)
        self.assertLessEqual(OF_OTHERS, functions)
