#include "modelgraph/IR/Specs/OnnxShapes.h"

void mg::inferOnnxNode(Node &, FaultSink &) {}
