/* Makes +RTS -hT take a sample now. Include it in one file of a debuggee. */
#include <Rts.h>

void sample_heap(void);

/* With an interval of 0, +RTS -hT samples at every collection. Unlike performHeapProfile and
 * requestHeapCensus, this is there in every GHC and every way of linking. */
void sample_heap(void)
{
    Time interval = RtsFlags.ProfFlags.heapProfileInterval;
    bool parallel = RtsFlags.ParFlags.parGcEnabled;
    RtsFlags.ProfFlags.heapProfileInterval = 0;
    /* Two collector threads may both copy a closure, and -hT counts the copy that lost too. */
    RtsFlags.ParFlags.parGcEnabled = false;
    performMajorGC();
    RtsFlags.ParFlags.parGcEnabled = parallel;
    RtsFlags.ProfFlags.heapProfileInterval = interval;
}
