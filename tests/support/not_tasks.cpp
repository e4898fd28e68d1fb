// A shared object that is no function library.
extern "C" int answer() {
    return 42;
}
