// SPDX-License-Identifier: MIT
/* Any bytes as the notes of USDT probes, as their arguments, and as the code of both machines. */
#include <elf.h>

#include "probe/instruction.h"
#include "probe/usdt.h"

/* What is fetched goes into a command for tracefs, so it must stay one word. */
static void translate(unsigned int machine, const char *text)
{
	struct pt_usdt_argument arguments[PT_USDT_ARGUMENTS];
	size_t count = pt_usdt_arguments(machine, text, arguments);

	for (size_t i = 0; i < count; i++) {
		const char *fetch = arguments[i].fetch;

		if (abs(arguments[i].size) > 8 || !arguments[i].size != !*fetch ||
		    fetch[strspn(fetch, "%+-()\\0123456789abcdiprsx")])
			abort();
	}
}

/* An instruction lies within the bytes, and means the same without those that follow it. */
static void decode(unsigned int machine, const uint8_t *code, size_t size)
{
	struct pt_instruction step, alone;

	for (size_t at = 0; at < size; at++)
		if (pt_instruction_decode(machine, code + at, size - at, &step) &&
		    (!step.length || step.length > PT_MIN(size - at, PT_LONGEST_INSTRUCTION) ||
		     !pt_instruction_decode(machine, code + at, step.length, &alone) ||
		     alone.length != step.length || alone.flow != step.flow ||
		     alone.distance != step.distance))
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const unsigned int machines[] = { EM_X86_64, EM_AARCH64 };
	PT_AUTOFREE char *text = strndup(size ? (const char *)data : "", size);

	for (size_t i = 0; text && i < PT_COUNT(machines); i++) {
		struct pt_cursor notes = pt_cursor(data, size, false);

		for (struct pt_usdt usdt; pt_usdt_next(&notes, &usdt);)
			translate(machines[i], usdt.arguments);
		translate(machines[i], text);
		decode(machines[i], data, size);
	}
	return 0;
}
