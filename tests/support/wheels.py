"""Paths inside the installed torch and executorch packages."""

from codegen.resources import installed_package

TORCH = installed_package("torch")
EXECUTORCH = installed_package("executorch")
PORTABLE_KERNELS = EXECUTORCH / "kernels" / "portable" / "functions.yaml"
QUANTIZED_KERNELS = EXECUTORCH / "kernels" / "quantized" / "quantized.yaml"
TORCH_SCHEMAS = installed_package("torchgen") / "packaged" / "ATen"
