! Rain soaking through columns of soil, and a count of the wet layers. OpenACC against DO loops, in float32.
! Rounding moves no printed number by more than 1e-4.
program soil
  implicit none
  integer, parameter :: columns = 60, layers = 5, days = 3
  real :: rain(columns, days), pores(layers), cpu(layers, columns), water(layers, columns), inflow, drain, demand
  integer :: cpu_wet(columns), wet(columns), c, k, day, tally

  pores = [0.52, 0.47, 0.44, 0.41, 0.38]
  do c = 1, columns
    do day = 1, days
      rain(c, day) = 0.12 * (1 + sin(0.7 * c + 2.1 * day))
    end do
    do k = 1, layers
      cpu(k, c) = 0.25 + 0.1 * cos(0.23 * c * k + k)
    end do
  end do
  water = cpu

  do day = 1, days
    do c = 1, columns
      inflow = rain(c, day)
      do k = 1, layers
        cpu(k, c) = min(cpu(k, c) + inflow, pores(k))
        inflow = 0.2 * cpu(k, c) * (cpu(k, c) / pores(k))
        cpu(k, c) = cpu(k, c) - inflow
      end do
      do k = 1, 3
        cpu(k, c) = cpu(k, c) * (1.0 - 0.09 * exp(-0.6 * real(k - 1)))
      end do
    end do
  end do
  do c = 1, columns
    cpu_wet(c) = 0
    do k = 1, layers
      if (cpu(k, c) > 0.65 * pores(k)) cpu_wet(c) = cpu_wet(c) + k
    end do
  end do

  !$acc data copy(water) copyin(rain, pores) copyout(wet)
  do day = 1, days
    ! GPU kernels
    !$acc parallel loop gang vector num_gangs(2) private(inflow, drain)
    do c = 1, columns
      inflow = rain(c, day)
      !$acc loop seq
      do k = 1, layers
        water(k, c) = min(water(k, c) + inflow, pores(k))
        drain = 0.2 * water(k, c) * (water(k, c) / pores(k))
        water(k, c) = water(k, c) - drain
        inflow = drain
      end do
    end do

    !$acc parallel loop collapse(2) num_gangs(2) private(demand)
    do c = 1, columns
      do k = 1, 3
        demand = 0.09 * exp(-0.6 * real(k - 1))
        water(k, c) = water(k, c) * (1.0 - demand)
      end do
    end do
  end do

  !$acc parallel loop gang vector num_gangs(2) private(tally)
  do c = 1, columns
    tally = 0
    !$acc loop seq
    do k = 1, layers
      if (water(k, c) > 0.65 * pores(k)) then
        tally = tally + k
      end if
    end do
    wet(c) = tally
  end do
  ! End of the GPU side
  !$acc end data

  print '(i0, a)', count(.not. abs(water - cpu) <= 1e-5), ' layers differ'
  if (any(wet /= cpu_wet)) print '(a)', 'the wet layers differ'
end program
