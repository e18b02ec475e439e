#include "units.h"

void add_tests(TCase *tests)
{
    add_pack_tests(tests);
    add_headroom_tests(tests);
    add_copy_tests(tests);
    add_transport_tests(tests);
}
