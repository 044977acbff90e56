samebits_room(base PUBLIC m Threads::Threads PRIVATE PkgConfig::ZSTD -l:libsupc++.a)
