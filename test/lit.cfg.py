# How lit runs the tests. They see what `utils/dev exec` gives a user, and
# FileCheck, not, count and split-file. Folders named Inputs hold no tests.
import glob
import os
import shutil
import sys

import lit.formats

config.name = "gpufeat"
config.test_format = lit.formats.ShTest()
config.suffixes = [".cu", ".c", ".ll", ".ptx", ".test"]
config.excludes = ["Inputs", "unit"]
config.test_source_root = f"{config.source_dir}/test"
# Apart, since the script build/test/run has the name of a folder of tests.
config.test_exec_root = f"{config.build_dir}/test/output"

config.environment["PATH"] = os.pathsep.join(
    [
        f"{config.build_dir}/bin",
        f"{config.build_dir}/test/bin",
        f"{config.build_dir}/compilers",
        os.path.dirname(config.filecheck),
        config.clang_dir,
        os.environ["PATH"],
        f"{config.cuda_dir}/bin",
    ]
)
config.environment["LD_LIBRARY_PATH"] = f"{config.build_dir}/lib"

config.substitutions += [
    # Each adds its answer for a kernel of %t.o to %t.out.
    ("%features", "gpufeat features %t.o.gpufeat.json >> %t.out --kernel"),
    ("%predict", "gpufeat predict %t.o.gpufeat.json >> %t.out --kernel"),
    ("%cuda_dir", config.cuda_dir),
    # Compiles CUDA with the plugin; %clang_cuda is the same without it.
    ("%gpufeat_cuda", "%clang_cuda -fplugin=%plugin"),
    # The same two with a small stand-in for CUDA's headers, for speed.
    ("%gpufeat_tiny", "%clang_tiny -fplugin=%plugin"),
    ("%clang_tiny", "%clang_cuda -nocudainc -include %inputs/tiny-cuda.h"),
    ("%inputs", "%root/test/Inputs"),
    ("%clang_cuda", "clang++ -O3 --offload-arch=sm_90"),
    ("%plugin", f"{config.build_dir}/lib/libgpufeat.so"),
    ("%cmake", config.cmake),
    ("%python", sys.executable),
    ("%build", config.build_dir),
    ("%root", config.source_dir),
]

if os.path.exists(f"{config.source_dir}/build/built"):
    config.available_features.add("built-by-dev")

if shutil.which("nvdisasm", path=config.environment["PATH"]):
    config.available_features.add("nvdisasm")

if os.path.exists("/dev/nvidiactl"):
    config.available_features.add("gpu")

# MPICH, kept to shared memory and loopback. Its ranks share the cores.
if shutil.which("mpichversion", path=config.environment["PATH"]):
    config.available_features.add("mpi")
config.environment.update(HYDRA_IFACE="lo", UCX_TLS="self,sm", FI_PROVIDER="shm")
config.environment["MPIR_CVAR_ENABLE_HEAVY_YIELD"] = "1"

if os.path.exists(f"{config.cuda_dir}/lib64/libcublas.so"):
    config.available_features.add("cublas")

if os.path.exists("/usr/bin/gfortran") and glob.glob(
    "/usr/lib*/gcc/*/*/accel/nvptx-none"
):
    config.available_features.add("gcc-offload")

# It opens only local files, and can resolve no host.
if chromium := shutil.which("chromium") or shutil.which("google-chrome"):
    config.available_features.add("chromium")
    flags = (
        "--headless --no-sandbox --disable-gpu --disable-dev-shm-usage "
        "--disable-background-networking '--host-resolver-rules=MAP * ~NOTFOUND'"
    )
    config.substitutions.append(("%chromium", f"{chromium} {flags}"))
