samebits_room(device PUBLIC sb_experiments)
