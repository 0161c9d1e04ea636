// Protobuf parses the descriptor of every linked .proto before main(), which would take half of the
// time of a small job. It registers one on first use anyway, so the build has the linker send the
// eager calls here (--wrap of AddDescriptorsRunner's constructor).

namespace mg {
void skipEagerRegistration() asm(
    "__wrap__ZN6google8protobuf8internal20AddDescriptorsRunnerC1EPKNS1_15DescriptorTableE");
void skipEagerRegistration() {}
} // namespace mg
