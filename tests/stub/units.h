#ifndef TESTS_STUB_UNITS_H
#define TESTS_STUB_UNITS_H

#include "suite.h"

void add_pack_tests(TCase *tests);
void add_headroom_tests(TCase *tests);
void add_copy_tests(TCase *tests);
void add_transport_tests(TCase *tests);

#endif
