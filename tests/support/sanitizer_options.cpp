// Linked into every program of a sanitized build. Peers and runners get few variables, and nobody
// reads all that they print, so the options are built in and the reports go to files.
#define PEERGRID_REPORTS "log_path=" REPORTS_DIR "/report"

extern "C" const char* __asan_default_options() {
    return PEERGRID_REPORTS ":verify_asan_link_order=0:quarantine_size_mb=16";
}
extern "C" const char* __ubsan_default_options() {
    return PEERGRID_REPORTS ":print_stacktrace=1";
}
extern "C" const char* __tsan_default_options() {
    return PEERGRID_REPORTS;
}
