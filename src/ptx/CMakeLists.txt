add_library(
  sb_ptx STATIC
  constant.c declaration.c instruction.c ir.c lexer.c lines.c link.c mnemonic.c names.c parse.c print.c scope.c
  table.c verify.c)
target_link_libraries(sb_ptx PUBLIC sb_base)
