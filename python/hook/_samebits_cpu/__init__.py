"""Instruments the user's own Python code under `why`.

It finds the CPU result that the program holds a GPU result against. In the second run it also logs the arithmetic.
"""
