samebits_room(semantics PUBLIC sb_base PRIVATE sb_libsamebits)
