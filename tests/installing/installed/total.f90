! A total that a plain loop gives as 0, and e.
program total
  use samebits
  print *, sb_sum([1d100, 1d0, -1d100]), sb_exp(1d0)
end program
