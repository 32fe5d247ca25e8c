// SPDX-License-Identifier: MIT
/* The compiled file: as it comes, and with its checksums made right so that the rest is reached. */
/* The checksums are made anew for each input, so its index may disagree with its entries. */
#define FORGED_INDEX true
#include "catalog.h"
#include "catalog/image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	PT_AUTO_TEXT struct pt_text contents = { 0 };
	PT_AUTO_TEXT struct pt_text blocks = { 0 };

	if (size < PT_IMAGE_MAGIC_SIZE || memcmp(data, PT_IMAGE_MAGIC, PT_IMAGE_MAGIC_SIZE) != 0)
		return 0;
	read_everything(data, size, "AcmeCorp-6-F0-4");
	for (size_t at = 0; at < size; at += PT_IMAGE_BLOCK)
		pt_text_add(&contents, data + at, PT_MIN(size - at, PT_IMAGE_PAYLOAD));
	if (pt_image_seal(&contents, &blocks, NULL))
		return 0;
	read_everything(blocks.data, blocks.size, "AcmeCorp-6-F0-4");
	read_everything(blocks.data, blocks.size, "0x00000000aa1f0010");
	return 0;
}
