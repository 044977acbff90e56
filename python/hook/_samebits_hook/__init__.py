"""What samebits changes in a Python program that uses CUDA."""
