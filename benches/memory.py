"""The peak memory of the command."""

import subprocess
import sys

# A child's peak starts at its parent's size, so a small process stands between it and pytest.
_MEASURE = """
import resource, subprocess, sys
command = [sys.executable, "-m", "chatcodec", *sys.argv[1:]]
subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak if sys.platform == "darwin" else peak * 1024)
"""


def peak_of_command(*arguments):
    """In bytes."""
    return int(subprocess.check_output([sys.executable, "-c", _MEASURE, *arguments]))
