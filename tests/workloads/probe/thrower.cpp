// SPDX-License-Identifier: MIT
// Of 300 calls of shop::Till::charge(int), every third throws; so does qsort()'s callback, 5 times.
#include <cstdio>
#include <cstdlib>

namespace shop
{
struct Till {
	__attribute__((noinline)) int charge(int amount);
	__attribute__((noinline)) int charge(const char *voucher);
};

int Till::charge(int amount)
{
	if (amount % 3 == 0)
		throw amount;
	return amount;
}

int Till::charge(const char *voucher)
{
	return std::puts(voucher) < 0;
}
} // namespace shop

static int refuse(const void *, const void *)
{
	throw 0;
}

int main(int argc, char **)
{
	int caught = 0, pair[2] = {};
	shop::Till till;

	for (int i = argc; i < 305 + argc; i++) {
		try {
			if (i < 300 + argc)
				till.charge(i);
			else
				std::qsort(pair, 2, sizeof(*pair), refuse);
		} catch (int) {
			caught++;
		}
	}
	return till.charge(caught == 105 ? "caught all" : "missed some");
}
