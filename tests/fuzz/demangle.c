// SPDX-License-Identifier: MIT
/* Any symbol must give a name of bounded length, quickly. */
#include "symbol/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	PT_AUTOFREE char *symbol = strndup((const char *)data, size);
	PT_AUTO_TEXT struct pt_text name = { 0 };

	pt_demangle(symbol, true, &name);
	if (name.failed || name.size > size + 2 * PT_MAX_DEMANGLED)
		abort();
	return 0;
}
