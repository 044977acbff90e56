samebits_room(ptx PUBLIC sb_base)
