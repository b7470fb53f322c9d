// Read before any of Clang's own CUDA headers. It is empty: `gpufeat analyze`
// puts text in its place to hide the user's macros from those headers.
