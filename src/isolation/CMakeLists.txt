samebits_room(isolation PUBLIC sb_base)
