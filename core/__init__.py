"""What every layer uses: errors, files, the console and the version."""

import os

# ONNX Runtime sends telemetry to its maker unless this is set before it loads. It is set here
# because every other package imports this one first. Child processes inherit it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
