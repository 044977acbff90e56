samebits_room(experiments PUBLIC sb_kernels sb_arrays)
