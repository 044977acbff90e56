samebits_room(kernels PUBLIC sb_analysis)
