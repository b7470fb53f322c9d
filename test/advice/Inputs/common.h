// What the tests of advice share.
#define GLOBAL_ID int(blockIdx.x * blockDim.x + threadIdx.x)

constexpr int million = 1 << 20;

template <class T = float> T *buffer() {
  void *pointer;
  cudaMalloc(&pointer, 1 << 30);
  return static_cast<T *>(pointer);
}
