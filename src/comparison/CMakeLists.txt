samebits_room(comparison PUBLIC sb_diff sb_report)
