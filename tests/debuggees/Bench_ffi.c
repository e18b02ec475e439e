#include "heap_sample.h"
