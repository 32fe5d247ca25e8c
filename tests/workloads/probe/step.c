// SPDX-License-Identifier: MIT
/* A library with one function to probe. */
__attribute__((visibility("default"))) void step(void);

void step(void)
{
	__asm__ volatile("nop");
}
