/* ghc-debug's snapshots, plain or compressed. Its stub's replies go through the same parsers. */
#include "../fuzz.h"
#include "../../snapshot/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise_file(gd_open_ghc_debug_snapshot, data, size);
    return 0;
}
