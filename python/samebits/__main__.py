"""`python -m samebits` is the command, with .py files run by this very Python."""

import os
import sys
from importlib.metadata import distribution

command = next(file for file in distribution("samebits").files or [] if file.parts[-2:] == ("bin", "samebits"))
os.execve(command.locate(), ["samebits", *sys.argv[1:]], os.environ | {"VIRTUAL_ENV": sys.prefix})
