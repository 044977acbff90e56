samebits_room(analysis PUBLIC sb_comparison sb_engine sb_report sb_transform PkgConfig::MPFR)
