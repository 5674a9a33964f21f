import subprocess
import sys

# The disk becomes full for TensorBoard's writer thread, as soon as a run logs its first metric.
PROGRAM = """
import errno, os
from tensorboard.summary.writer.record_writer import RecordWriter
from parlour.scripts.__main__ import main

def write(self, data):
    if b"train/" in data:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

RecordWriter.write = write
main()
"""


def test_a_full_disk_under_tensorboard_gives_no_traceback(tmp_path):
    command = [sys.executable, "-c", PROGRAM, "train", "sevens", "--steps", "100000"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert result.returncode == 2
    assert "No space left" in result.stderr
    assert "Traceback" not in result.stderr
