/* A capability's fields are private, but their offsets are installed for the sake of Cmm code. */
#include "rts.h"

#include <DerivedConstants.h>

const size_t gds_capability_weaks_offset = OFFSET_Capability_weak_ptr_list_hd;
