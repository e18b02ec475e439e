/* Makes +RTS -hT take a sample now. Include it in one file of a debuggee. */
#include <Rts.h>

void sample_heap(void);

/* With an interval of 0, +RTS -hT samples at every collection. Unlike performHeapProfile and
 * requestHeapCensus, this is there in every GHC and every way of linking. */
void sample_heap(void)
{
    Time interval = RtsFlags.ProfFlags.heapProfileInterval;
    RtsFlags.ProfFlags.heapProfileInterval = 0;
    performMajorGC();
    RtsFlags.ProfFlags.heapProfileInterval = interval;
}
