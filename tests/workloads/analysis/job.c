// SPDX-License-Identifier: MIT
/*
 * A fixed amount of work in three functions, 50 to 30 to 20, so its time varies as a real job's
 * does. The middle one gets a further PERCENT of the whole. usage: analysis-job STEPS PERCENT
 */
#include <stdlib.h>

#include "../profile/spin.h"

INLINED void work(long steps)
{
	for (uint32_t state = 1; steps--;) {
		state = state * 1664525 + 1013904223;
		__asm__ volatile("" : "+r"(state));
	}
}

static APART void parse(long steps)
{
	work(steps * 50);
}

static APART void render(long steps, long percent)
{
	work(steps * (30 + percent));
}

static APART void store(long steps)
{
	work(steps * 20);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	long hundredth = atol(argv[1]) / 100;

	parse(hundredth);
	render(hundredth, atol(argv[2]));
	store(hundredth);
	return 0;
}
