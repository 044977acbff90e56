"""What the comparison with the user's CPU code costs, in time and in memory."""

from pathlib import Path

from run import MEGABYTE, Finished, execute

PROGRAMS = Path(__file__).resolve().parent / "slips/timed"
SHORT, LONG = 200, 2000  # steps


def measure(samebits: str, baseline: str | None, program: Path, steps: int) -> str:
    """Without a baseline, `why` without the comparison is `why` on the GPU side alone, plus the CPU code's own time."""

    def why(command: str, mode: str) -> Finished:
        return execute(command, "why", "--on", "cpu", program, steps, mode, status=int(mode == "slip"))

    own = float(execute(samebits, "run", "--on", "cpu", program, steps, "right").output.split()[-1])
    if baseline:
        execute(baseline, "run", "--on", "cpu", program, 1, "alone")  # which builds it
    without = why(baseline, "right").seconds if baseline else why(samebits, "alone").seconds + own
    right, slip = why(samebits, "right"), why(samebits, "slip")
    second = slip.seconds - right.seconds
    return (
        f"{program.name:17}{steps:6}{right.seconds:8.2f} s{right.seconds / without:7.2f} x"
        f"{second:10.2f} s{second / own:7.0f} x{slip.peak_bytes / MEGABYTE:7.0f} MB"
    )


def print_costs(samebits: str, baseline: str | None) -> None:
    print("`why` on a right port, against `why` without the comparison (target: 1.2). With a slip: the time that the")
    print("second run and the locator add, against the CPU code's own (target: 50), and the peak memory.")
    print(f"{'':17}{'steps':>6}{'right port':>19}{'second run':>21}{'memory':>10}")
    for program in sorted(PROGRAMS.glob("*.*")):
        for steps in (SHORT, LONG):
            print(measure(samebits, baseline, program, steps), flush=True)
