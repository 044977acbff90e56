# Makes samebits.f90 from samebits.f90.in, by writing out what Fortran must be told for each type and rank.
# Users compile the result without a preprocessor, so it is plain Fortran.

set(type_double "real(c_double)")
set(type_float "real(c_float)")
set(type_int "integer(c_int)")
set(type_bool "logical(c_bool)")
set(type_dd "type(sb_dd)")
set(type_accumulator "type(sb_accumulator)")
set(type_compact "type(sb_compact)")

# Adds sb_f_<name> of procedures.h to a generic interface. Each further argument is a dummy argument, as name:type.
# With the result "void" it is a subroutine that changes its first argument.
function(elemental generic name result)
  string(REGEX REPLACE ":[a-z]+" "" dummies "${ARGN}")
  list(JOIN dummies ", " dummies)
  if(result STREQUAL "void")
    set(text "elemental subroutine sb_f_${name}(${dummies})\n      import\n")
    set(intent inout)
  else()
    set(text "elemental function sb_f_${name}(${dummies}) result(r)\n      import\n      ${type_${result}} :: r\n")
    set(intent in)
  endif()
  foreach(dummy ${ARGN})
    string(REGEX MATCH "(.+):(.+)" dummy ${dummy})
    string(APPEND text "      ${type_${CMAKE_MATCH_2}}, intent(${intent}) :: ${CMAKE_MATCH_1}\n")
    set(intent in)
  endforeach()
  set(elementals "${elementals}  interface ${generic}\n    ${text}    end\n  end interface\n" PARENT_SCOPE)
  set(generics ${generics} ${generic} PARENT_SCOPE)
endfunction()

# The rows of SB_MATH_FUNCTIONS, and the unfused operations.
file(READ ${headers}/samebits/math.h math_header)
string(REGEX MATCHALL "X\\([a-z0-9]+, [12]\\)" functions "${math_header}")
foreach(row ${functions} "X(add, 2)" "X(sub, 2)" "X(mul, 2)")
  string(REGEX REPLACE "X\\((.+),.*" "\\1" name "${row}")
  if(row MATCHES ", 1")
    elemental(sb_${name} ${name} double a:double)
    elemental(sb_${name} ${name}f float a:float)
  else()
    elemental(sb_${name} ${name} double a:double b:double)
    elemental(sb_${name} ${name}f float a:float b:float)
  endif()
endforeach()

# Each further argument is name:symbol.
macro(dd_operators result)
  foreach(operator ${ARGN})
    string(REGEX MATCH "^[a-z]+" name ${operator})
    string(REGEX REPLACE ".+:(.+)" "operator(\\1)" generic ${operator})
    elemental(${generic} dd_${name} ${result} a:dd b:dd)
    foreach(other double int)
      elemental(${generic} dd_${name}_${other} ${result} a:dd b:${other})
      elemental(${generic} ${other}_${name}_dd ${result} a:${other} b:dd)
    endforeach()
  endforeach()
endmacro()
dd_operators(dd add:+ sub:- mul:* div:/)
dd_operators(bool eq:== ne:/= lt:< gt:> le:<= ge:>=)
elemental("operator(-)" dd_neg dd a:dd)
elemental(abs dd_abs dd a:dd)
elemental(sqrt dd_sqrt dd a:dd)
elemental(dble dd_dble double a:dd)
elemental("assignment(=)" dd_assign void a:dd x:double)
elemental("assignment(=)" dd_assign_int void a:dd x:int)

macro(additions generic prefix kind)
  elemental(${generic} ${prefix}_add void total:${kind} x:double)
  elemental(${generic} ${prefix}_addf void total:${kind} x:float)
  elemental(${generic} ${prefix}_add_product void total:${kind} x:double y:double)
  elemental(${generic} ${prefix}_merge void total:${kind} other:${kind})
endmacro()
foreach(kind accumulator compact)
  additions(sb_accumulate ${kind} ${kind})
  additions(sb_atomic_add ${kind}_atomic ${kind})
  elemental(sb_round ${kind}_round double a:${kind})
  elemental(sb_roundf ${kind}_roundf float a:${kind})
  elemental(sb_out_of_range ${kind}_out_of_range bool a:${kind})
endforeach()

list(REMOVE_DUPLICATES generics)
list(JOIN generics ", &\n    " generics)

foreach(real double float)
  string(CONFIGURE [[
  function sum_@real@s_along(x, dim) result(totals)
    real(c_@real@), intent(in), target, contiguous :: x(:, :)
    integer, intent(in) :: dim
    real(c_@real@), target :: totals(size(x, merge(2, 1, dim == 1)))
    call sum_along(view(totals, @real@s), view(x, @real@s), dim)
  end function

  subroutine scatter_@real@s(out, index, values, stat)
    real(c_@real@), intent(inout), target, contiguous :: out(:)
    integer, intent(in) :: index(:)
    real(c_@real@), intent(in), target, contiguous :: values(:)
    integer, intent(out), optional :: stat
    call scatter(view(out, @real@s), index, view(values, @real@s), stat)
  end subroutine

  subroutine accumulate_@real@s(total, x, y)
    type(sb_accumulator), intent(inout) :: total
    real(c_@real@), intent(in), contiguous :: x(:)
    real(c_@real@), intent(in), contiguous, optional :: y(:)
    call add_up(total, accumulators, @real@s, x, y)
  end subroutine

]] text @ONLY)
  string(APPEND array_procedures "${text}")

  # Assumed rank would not do: gfortran gives an empty expression and an array of assumed size the same shape, -1.
  foreach(rank RANGE 1 4)
    string(REPEAT ":, " ${rank} shape)
    string(REGEX REPLACE ", $" "" shape "${shape}")
    string(CONFIGURE [[
  real(c_@real@) function sum_@real@s_@rank@(x) result(total)
    real(c_@real@), intent(in), contiguous :: x(@shape@)
    call add_up(total, @real@s, @real@s, x)
  end function

  real(c_@real@) function dot_@real@s_@rank@(x, y) result(total)
    real(c_@real@), intent(in), contiguous :: x(@shape@), y(@shape@)
    call add_up(total, @real@s, @real@s, x, y)
  end function

]] text @ONLY)
    string(APPEND array_procedures "${text}")
  endforeach()
endforeach()

configure_file(${CMAKE_CURRENT_LIST_DIR}/samebits.f90.in ${fortran}/samebits.f90 @ONLY)
foreach(file offload.c procedures.h)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/${file} ${fortran}/${file} COPYONLY)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers}/samebits/math.h)
