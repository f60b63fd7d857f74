"""ATen's operators for constant shapes, written in the kernel language and by table."""
