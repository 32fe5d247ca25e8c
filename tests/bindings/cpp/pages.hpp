// SPDX-License-Identifier: MIT
#pragma once

#include <sys/mman.h>
#include <unistd.h>

// Causes exactly so many page faults.
[[gnu::noinline]] static void touch_pages(size_t count)
{
	size_t page = sysconf(_SC_PAGESIZE), size = count * page;
	void *memory =
		mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < count; i++)
		static_cast<volatile char *>(memory)[i * page] = 1;
	munmap(memory, size);
}
