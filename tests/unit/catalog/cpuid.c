// SPDX-License-Identifier: MIT
#include "sys/cpuid.h"

#include "catalog/catalog.h"
#include "test.h"

TEST(the_id_of_an_ibm_z_has_its_model_and_its_counter_facility)
{
	const char *sysinfo =
		"Manufacturer:         IBM\nType:                 8561\n"
		"LIC Identifier:       0\nModel:                703              T01 \n";
	const char *levels = "VM: z/VM\nCPU-MF: Counter facility: version=3.6 authorization=002f\n";
	char id[PT_CPUID_SIZE];

	ck_assert(pt_cpuid_of_s390(sysinfo, levels, id));
	ck_assert_str_eq(id, "IBM,8561,703,T01,3.6,002f");
	ck_assert(pt_catalog_cpu_matches("^IBM.856[12].*3\\.6.[[:xdigit:]]+$", id));
	ck_assert(pt_cpuid_of_s390(sysinfo, "", id));
	ck_assert_str_eq(id, "IBM,8561,703,T01");
	ck_assert(!pt_cpuid_of_s390("Manufacturer: IBM\n", levels, id));
}
