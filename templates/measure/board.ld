/* The memories are far larger than a device's. The linker's command line defines them. */
ENTRY(on_reset)
MEMORY {
  FLASH (rx) : ORIGIN = flash_start, LENGTH = flash_size
  RAM (rw) : ORIGIN = ram_start, LENGTH = ram_size
  VECTORS (r) : ORIGIN = 0, LENGTH = 1K
}
SECTIONS {
  .vectors : { KEEP(*(.vectors)) } > VECTORS
  .text : { *(.text*) *(.rodata*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .data : { data_start = .; *(.data*) data_end = .; } > RAM AT > FLASH
  .bss : { bss_start = .; *(.bss*) *(COMMON) bss_end = .; } > RAM
  data_in_flash = LOADADDR(.data);
  stack_top = ORIGIN(RAM) + LENGTH(RAM) + stack_size;
}
