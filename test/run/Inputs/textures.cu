// Texture and surface objects.
#include "check.cuh"

#include <array>

enum class Shape {
  Linear,
  Pitched,
  Array1D,
  Array2D,
  Array3D,
  Layered1D,
  Layered2D
};
const char *const kShapes[] = {"linear", "pitched",    "1d",        "2d",
                               "3d",     "layered 1d", "layered 2d"};
const char *const kModes[] = {"wrap", "clamp", "mirror", "border"};
constexpr int kSamples = 256;

// Memory of 16 x 8 x 4 texels, or of as many of these axes as the shape has.
struct Image {
  Image(Shape shape, cudaChannelFormatDesc format, const void *texels,
        unsigned flags = 0)
      : shape(shape) {
    layered = shape >= Shape::Layered1D;
    axes = shape == Shape::Array3D ? 3
           : shape == Shape::Pitched || shape == Shape::Array2D ||
                   shape == Shape::Layered2D
               ? 2
               : 1;
    height = axes > 1 ? 8 : 1;
    depth = axes == 3 || layered ? 4 : 1;
    rowBytes = 16 * (format.x + format.y + format.z + format.w) / 8;
    if (shape <= Shape::Pitched) {
      size_t pitch;
      MUST(cudaMallocPitch(&memory, &pitch, rowBytes, height));
      MUST(cudaMemcpy2D(memory, pitch, texels, rowBytes, rowBytes, height,
                        cudaMemcpyHostToDevice));
      resource.resType =
          axes == 1 ? cudaResourceTypeLinear : cudaResourceTypePitch2D;
      if (axes == 1)
        resource.res.linear = {memory, format, rowBytes};
      else
        resource.res.pitch2D = {memory, format, 16, height, pitch};
      return;
    }
    MUST(cudaMalloc3DArray(&array, &format,
                           {16, axes > 1 ? height : 0, depth > 1 ? depth : 0},
                           flags | (layered ? cudaArrayLayered : 0)));
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = {const_cast<void *>(texels), rowBytes, 16, height};
    copy.dstArray = array;
    copy.extent = {16, height, depth};
    copy.kind = cudaMemcpyHostToDevice;
    MUST(cudaMemcpy3D(&copy));
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array;
  }
  Image(const Image &) = delete;
  ~Image() { array ? cudaFreeArray(array) : cudaFree(memory); }

  Shape shape;
  bool layered;
  size_t axes, height, depth, rowBytes;
  void *memory = nullptr;
  cudaArray_t array = nullptr;
  cudaResourceDesc resource = {};
};

// A coordinate in texels from -size to 2 * size, never on a texel's edge. Half
// of the samples are inside the image.
__host__ __device__ float coordinate(int sample, int axis) {
  const int size = 16 >> axis;
  const U32 random = mix(sample * 3 + axis);
  return (sample % 2 ? int(random % (12 * size)) - 4 * size
                     : int(random % (4 * size))) *
             0.25F +
         0.125F;
}

template <class T>
__global__ void sample(cudaTextureObject_t texture, Shape shape,
                       bool normalised, int gather, T *out) {
  const int i = threadIdx.x;
  const auto at = [&](int axis) {
    return coordinate(i, axis) / (normalised ? 16 >> axis : 1);
  };
  if (gather >= 0)
    out[i] = tex2Dgather<T>(texture, at(0), at(1), gather);
  else if (shape == Shape::Linear)
    out[i] = tex1Dfetch<T>(texture, i % 16);
  else if (shape == Shape::Array1D)
    out[i] = tex1D<T>(texture, at(0));
  else if (shape == Shape::Array3D)
    out[i] = tex3D<T>(texture, at(0), at(1), at(2));
  else if (shape == Shape::Layered1D)
    out[i] = tex1DLayered<T>(texture, at(0), i / 2 % 4);
  else if (shape == Shape::Layered2D)
    out[i] = tex2DLayered<T>(texture, at(0), at(1), i / 2 % 4);
  else
    out[i] = tex2D<T>(texture, at(0), at(1));
}

// Returns the first `channels` components of each sample.
template <class T, class Vector>
std::vector<T> read(const Image &image, cudaTextureDesc description,
                    int channels, int gather = -1) {
  // Keeps the border out of the axes that the image lacks.
  std::fill(description.addressMode + image.axes, description.addressMode + 3,
            cudaAddressModeClamp);
  cudaTextureObject_t texture;
  MUST(cudaCreateTextureObject(&texture, &image.resource, &description,
                               nullptr));
  const Buffer<T> out(4 * kSamples);
  sample<<<1, kSamples>>>(texture, image.shape, description.normalizedCoords,
                          gather, reinterpret_cast<Vector *>(out.data));
  const std::vector<T> all = out.read("sample");
  MUST(cudaDestroyTextureObject(texture));
  std::vector<T> values;
  for (int i = 0; i < 4 * kSamples; ++i)
    if (i % 4 < channels)
      values.push_back(all[i]);
  return values;
}

cudaTextureDesc describe(int mode, bool normalised) {
  cudaTextureDesc description = {};
  std::fill_n(description.addressMode, 3, cudaTextureAddressMode(mode));
  description.normalizedCoords = normalised;
  return description;
}

// The index that an address mode maps to, or -1 for the border.
int resolve(int index, int size, int mode) {
  const int folded = index & (2 * size - 1);
  const int choices[] = {index & (size - 1), std::clamp(index, 0, size - 1),
                         std::min(folded, 2 * size - 1 - folded),
                         index >= 0 && index < size ? index : -1};
  return choices[mode];
}

float filtered(const Image &image, const std::vector<float> &texels, int sample,
               int mode) {
  float sum = 0;
  for (int corner = 0; corner < 1 << image.axes; ++corner) {
    std::array<int, 3> index = {0, 0, image.layered ? sample / 2 % 4 : 0};
    float weight = 1;
    for (size_t axis = 0; axis < image.axes; ++axis) {
      const float x = coordinate(sample, axis) - 0.5F, low = std::floor(x);
      const int upper = corner >> axis & 1;
      weight *= upper ? x - low : 1 - (x - low);
      index[axis] = resolve(int(low) + upper, 16 >> axis, mode);
    }
    if (*std::min_element(index.begin(), index.end()) >= 0)
      sum +=
          weight * texels[(index[2] * image.height + index[1]) * 16 + index[0]];
  }
  return sum;
}

void checkAddressing(Shape shape, const std::vector<float> &texels) {
  const Image image(shape, cudaCreateChannelDesc<float>(), texels.data());
  const std::string prefix = std::string("tex ") + kShapes[int(shape)];
  if (shape == Shape::Linear)
    return report(prefix, read<float, float4>(image, describe(1, false), 1));
  for (int mode = 0; mode < 4; ++mode)
    // Wrap and mirror need normalised coordinates.
    for (int normalised = mode % 2 == 0; normalised < 2; ++normalised) {
      const std::string name =
          prefix + " " + kModes[mode] + (normalised ? " normalised" : "");
      cudaTextureDesc description = describe(mode, normalised);
      report(name, read<float, float4>(image, description, 1));
      description.filterMode = cudaFilterModeLinear;
      const std::vector<float> values =
          read<float, float4>(image, description, 1);
      bool pass = true;
      for (int i = 0; i < kSamples; ++i)
        pass &= std::abs(values[i] - filtered(image, texels, i, mode)) < 0.02F;
      std::printf("%s filtered %s\n", name.c_str(), pass ? "PASS" : "FAIL");
      dump("d", values);
    }
}

template <class Texel, class T, class Vector>
void checkFormat(const std::string &name, int channels, bool scaled = false) {
  const std::vector<U32> words = randomWords(512);
  cudaTextureDesc description = describe(1, false);
  description.readMode =
      scaled ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
  for (const Shape shape : {Shape::Linear, Shape::Array2D})
    report(std::string("tex ") + kShapes[int(shape)] + " " + name,
           read<T, Vector>(
               Image(shape, cudaCreateChannelDesc<Texel>(), words.data()),
               description, channels));
}

// With `write` set, changes each texel. Otherwise reads inside and outside.
template <cudaSurfaceBoundaryMode Mode>
__global__ void touch(cudaSurfaceObject_t surface, Shape shape, bool write,
                      U32 *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x, z = i / 128 % 4;
  const int x = 4 * (write ? i % 16 : int(mix(i) % 20) - 2),
            y = write ? i / 16 % 8 : int(mix(~i) % 10) - 1;
  if (write && shape == Shape::Array1D)
    surf1Dwrite(mix(i), surface, x, Mode);
  else if (write && shape == Shape::Array2D)
    surf2Dwrite(mix(i), surface, x, y, Mode);
  else if (write && shape == Shape::Array3D)
    surf3Dwrite(mix(i), surface, x, y, z, Mode);
  else if (write)
    surf2DLayeredwrite(mix(i), surface, x, y, z, Mode);
  else
    out[i] = shape == Shape::Array1D   ? surf1Dread<U32>(surface, x, Mode)
             : shape == Shape::Array2D ? surf2Dread<U32>(surface, x, y, Mode)
             : shape == Shape::Array3D
                 ? surf3Dread<U32>(surface, x, y, z, Mode)
                 : surf2DLayeredread<U32>(surface, x, y, z, Mode);
}

void checkSurface(Shape shape) {
  const std::string name = std::string("surface ") + kShapes[int(shape)];
  const Image image(shape, cudaCreateChannelDesc<U32>(),
                    std::vector<U32>(512).data(), cudaArraySurfaceLoadStore);
  cudaSurfaceObject_t surface;
  MUST(cudaCreateSurfaceObject(&surface, &image.resource));
  const Buffer<U32> out(512);
  touch<cudaBoundaryModeTrap>
      <<<image.height * image.depth, 16>>>(surface, shape, true, out.data);
  touch<cudaBoundaryModeZero><<<4, 128>>>(surface, shape, false, out.data);
  out.report(name + " zero");
  touch<cudaBoundaryModeClamp><<<4, 128>>>(surface, shape, false, out.data);
  out.report(name + " clamp");
  report(name + " as texture", read<U32, uint4>(image, describe(1, false), 1));
  MUST(cudaDestroySurfaceObject(surface));
}

int main() {
  std::vector<float> texels(512);
  for (size_t i = 0; i < texels.size(); ++i)
    texels[i] = (1 + mix(i) % 1024) / 1024.0F;
  for (int shape = 0; shape < 7; ++shape)
    checkAddressing(Shape(shape), texels);
  checkFormat<uchar4, U32, uint4>("u8x4", 4);
  checkFormat<char2, int, int4>("s8x2", 2);
  checkFormat<short, int, int4>("s16", 1);
  checkFormat<uint4, U32, uint4>("u32x4", 4);
  checkFormat<uchar4, float, float4>("u8x4 as float", 4, true);
  checkFormat<char4, float, float4>("s8x4 as float", 4, true);
  checkFormat<ushort2, float, float4>("u16x2 as float", 2, true);
  checkFormat<short2, float, float4>("s16x2 as float", 2, true);

  std::vector<U16> halves(128);
  for (size_t i = 0; i < halves.size(); ++i)
    halves[i] = mix(i) & 0xbfff;
  report("tex 2d f16",
         read<float, float4>(
             Image(Shape::Array2D, cudaCreateChannelDescHalf(), halves.data()),
             describe(1, false), 1));

  const Image colours(Shape::Array2D, cudaCreateChannelDesc<float4>(),
                      texels.data(), cudaArrayTextureGather);
  for (int component = 0; component < 4; ++component)
    report("gather " + std::to_string(component),
           read<float, float4>(colours, describe(1, false), 4, component));
  cudaTextureDesc bordered = describe(3, false);
  std::copy_n(texels.begin(), 4, bordered.borderColor);
  report("tex 2d border colour", read<float, float4>(colours, bordered, 4));
  for (const Shape shape :
       {Shape::Array1D, Shape::Array2D, Shape::Array3D, Shape::Layered2D})
    checkSurface(shape);
}
