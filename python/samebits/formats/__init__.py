"""Turns the files of other formats into .npz archives for `samebits diff`, each by its format's library.

The command has a copy of this package, which it runs in any Python. So nothing here imports the rest of samebits.
"""
