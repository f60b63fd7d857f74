"""What can be proved about a kernel's IR. Nothing here changes it."""
